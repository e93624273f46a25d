package engine

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/geoproc/geoproc/geocode"
	"github.com/geoproc/geoproc/internal/decide"
	"github.com/geoproc/geoproc/internal/dedup"
	"github.com/geoproc/geoproc/internal/exchange"
	"github.com/geoproc/geoproc/internal/fallback"
	"github.com/geoproc/geoproc/internal/limits"
	"github.com/geoproc/geoproc/internal/record"
	"github.com/geoproc/geoproc/internal/store"
	"github.com/geoproc/geoproc/internal/wire"
	"github.com/geoproc/geoproc/policy"
)

// maxRepeatSize keeps what the proxy repeats under any listener's buffer limit.
const maxRepeatSize = 16 << 10

// caller is the role in the caller's own proxy. It answers for the primary.
type caller struct {
	upstream
	limits     *limits.Limits
	rate       limits.Rate
	tenants    *Tenants
	fallback   *fallback.Fallback
	chain      fallback.Chain
	health     health
	outlasting *outlasting
	repeatBy   string // see exchange.Repeat
}

func newCaller(e *Engine, s *Settings, route *Route) *caller {
	u := primaryOf(e, s, route, dedup.Role{Name: wire.RoleCaller, SettledBy: []store.Kind{record.Good, record.Backup}, LeaseWaits: 1})
	u.pool, u.whatIf = newPool(&u, s.Mode), newWhatIf(&e.whatIf, route)
	return &caller{
		upstream: u, fallback: e.fallback, health: newHealth(e.limits, route), tenants: &s.Tenants, outlasting: newOutlasting(e),
		limits: e.limits, rate: limits.Rate{Key: limits.Key{Route: route.Name, Provider: geocode.Primary}, Interval: route.Interval, MaxWait: -1},
		repeatBy: strings.Join(u.keyed, " ") + " " + wire.Priority,
		chain: fallback.Chain{
			Backups: s.backupsOf(route), Front: route.Dialect, Budget: s.Budget, Breaker: s.BackupBreaker,
			NegativeTTL: route.Dedup.WeakTTL, Via: e.via, ViaHost: s.Tier.Host,
		},
	}
}

func (c *caller) circumstances(q *question) decide.Circumstances {
	backups, resolver := c.chain.Plan(&q.asked, q.deadline.Terms)
	return decide.Circumstances{
		Operation: q.asked.Query.Operation, Route: policy.RouteOf(q.asked.Query, c.route.Countries),
		FallbackOn: q.operation.FallbackOn, Backups: backups, Resolver: resolver, HeedsHoldOff: true,
		OnlyStored: q.view.Wants.OnlyStored, Pin: c.pinned(q),
	}
}

func (c *caller) observe(q *question, v *visit) exchange.Decision {
	return c.watch(q, c.circumstances(q), v)
}

// decline holds even what it cannot read to the primary's rate and budgets.
func (c *caller) decline(ctx context.Context, q *question, why unhandled, v *visit) exchange.Decision {
	if why == otherPath {
		return passOn(q, why, v)
	}
	return c.passCounted(ctx, q, why, v)
}

// handle answers from the local copy if it can, and else finds out what is known.
// A crowd waits inside Find, so what is not needed there stays out of this frame.
func (c *caller) handle(ctx context.Context, q *question, v *visit) exchange.Decision {
	at := c.circumstances(q)
	if d, ok := c.answerLocally(q, &at, v); ok {
		return d
	}
	r := c.enter(q, &at, v)
	r.joinBackups()
	r.openTab()
	step, err := r.ticket.Find(ctx, r.next)
	return r.carryOut(ctx, &step, err)
}

func (c *caller) answerLocally(q *question, at *decide.Circumstances, v *visit) (d exchange.Decision, ok bool) {
	local, expires := c.dedup.Local(q.key, q.start)
	step := decide.Next(local.For(q.view.Spelling), at)
	if ok = step.Unroutable || at.Pin != nil || step.Action == decide.Serve && q.view.Wants.Plain(); !ok {
		return d, false
	}
	d = v.deliver(c.settle(step, v), callerLabels)
	if c.route.Dedup.InEnvoy && at.Pin == nil && v.report.Cache == Hit && q.Method == http.MethodGet && d.Reply.Status == http.StatusOK && len(d.Reply.Body) <= maxRepeatSize {
		d.Repeat = &exchange.Repeat{For: time.Until(expires), KeyedBy: c.repeatBy}
	}
	return d, true
}

// carryOut takes the step that Find came to.
func (r *callerRequest) carryOut(ctx context.Context, step *decide.Step, err error) exchange.Decision {
	if step.Action == decide.AskPrimary {
		*step = r.admit(ctx, *step)
	}
	switch {
	case ctx.Err() != nil:
		return exchange.Decision{}
	case err != nil:
		return r.deliver(overloaded(r.Provider), callerLabels)
	case step.Action == decide.AskPrimary:
		return r.askPrimary(ctx)
	default:
		r.tab.Settle(0)()
		return r.conclude(ctx, *step, nil)
	}
}

// queue waits for the primary's rate, but no longer than slack.
// It returns nil to go ahead, or else what stands for the primary's answer.
func (c *caller) queue(ctx context.Context, q *question, slack time.Duration, v *visit) *record.Answer {
	rate := c.rate
	rate.MaxWait = slack
	refused := c.pace(ctx, c.limits, rate, q, v)
	if refused == nil {
		return nil
	}
	if refused.Condition = geocode.ReasonRateLimited; q.usual.Terms.Exceed(q.deadline.Terms) {
		refused.CutAfter = time.Millisecond // a duplicate with more time queues by itself
	}
	return refused
}

// callerRequest is one request that the local copy could not answer.
type callerRequest struct {
	*caller
	*visit
	q      *question
	at     decide.Circumstances
	ticket *dedup.Ticket
	walk   *fallback.Walk

	// While it is at the primary:
	sending
	window time.Duration
}

func (c *caller) enter(q *question, at *decide.Circumstances, v *visit) *callerRequest {
	r := &callerRequest{caller: c, visit: v, q: q, at: *at}
	r.ticket = c.dedup.Enter(c.windows(q, &r.at).apply(q.sharing(&c.Role, record.Alias(c.host, &q.asked))))
	v.leave = r.leave
	return r
}

// joinBackups lets the request use the calls that its duplicates make to them from now on.
func (r *callerRequest) joinBackups() {
	r.walk = r.fallback.Enter(r.fallingBack(r.q, &r.report, &r.at, &r.ticket.Entry))
}

func (c *caller) fallingBack(q *question, r *Report, at *decide.Circumstances, entry fallback.Entry) fallback.Request {
	return fallback.Request{
		Chain: &c.chain, Asked: &q.asked, Key: q.key.Rest, Wants: q.view.Wants, Spelling: q.view.Spelling,
		Circumstances: at, Entry: entry, Deadline: q.deadline, Usual: q.usual, Units: r.Units, Tenant: c.tenants.BudgetOf(r.Tenant),
	}
}

func (r *callerRequest) next(known record.Record, busy bool) decide.Step {
	at := r.at
	at.Busy, at.Breaker = busy, r.health.breakerFor(r.q)
	return decide.Next(known, &at)
}

// openTab has the read of the record reserve the request's tries, if there is a budget and they are likely to be made.
func (r *callerRequest) openTab() {
	r.tab = r.limits.Open(r.bill(&r.report, 1), r.mostTries(r.q))
	if r.tab != nil && r.next(record.Record{}, false).Action == decide.AskPrimary {
		r.ticket.Charge = r.tab.Charge()
	}
}

// admit takes the request through the primary's budgets and then its rate, so that no slot is taken in vain.
func (r *callerRequest) admit(ctx context.Context, step decide.Step) decide.Step {
	refused := reserve(r.tab, r.visit)
	if refused.Hasty() {
		return r.ticket.Withdraw(refused, r.next)
	}
	if refused == nil {
		refused = r.queue(ctx, r.q, r.windows(r.q, &r.at).slack(), r.visit)
	}
	if refused == nil || ctx.Err() != nil {
		return step
	}
	return r.ticket.Learn(record.Verdict{Answer: refused}, r.next)
}

// forward has the proxy ask the primary, with as many tries as the deadline and the budgets allow, after those made in the time spent.
func (r *callerRequest) forward(made int, spent time.Duration) exchange.Decision {
	d := forward(r.q, r.ticket.Trail().HadStale, r, r.visit)
	if r.window = r.route.Backoff.Timeout; d.Pending != nil {
		r.window = min(r.window, spent+r.windows(r.q, &r.at).now())
		r.health.trying(r.q)
	}
	r.made = made
	r.begin(&d, r.route.Backoff, r.window-spent)
	return d
}

func (r *callerRequest) WantsBody(up exchange.Upstream) bool {
	return wantsBody(up) && !encoded(up.Header)
}

// Finish learns from the primary's response.
func (r *callerRequest) Finish(ctx context.Context, up exchange.Upstream) exchange.Decision {
	defer r.Close()
	sentAt := r.sentAt
	sent, finish := r.end(&up)
	if up.Source == exchange.FromFilter {
		finish()
		r.ticket.Dismiss()
		return r.filtered(up)
	}

	return r.learn(ctx, &up, ended{start: sentAt, sent: sent, finish: finish})
}

// ended is how a request's tries ended.
type ended struct {
	start   time.Time
	sent    int
	finish  func() // see [limits.Tab.Settle]
	unheard bool   // its caller had left, which is all that the breaker is to know
}

// learn stores what the primary said, and answers.
func (r *callerRequest) learn(ctx context.Context, up *exchange.Upstream, tries ended) exchange.Decision {
	verdict := r.judge(r.q, up)
	a, outage := verdict.Answer, policy.Outage(verdict.Answer.Condition)
	if outage && !limits.Enough(r.window, r.windows(r.q, &r.at).usual()) {
		a.CutAfter = max(r.window, time.Millisecond)
	}
	r.tried(verdict, tries.start)
	r.billed(tries.sent)
	if tries.unheard {
		r.health.obey(r.q, a, up)
	} else {
		r.health.answered(r.q, a, up)
	}

	var step decide.Step
	if outage && (r.tab.CutByTenant() || tries.unheard && a.Condition != geocode.ReasonTimeout) { // it lacked some of its tries
		a.CutAfter = max(a.CutAfter, time.Millisecond)
		step = r.ticket.Withdraw(a, r.next)
	} else {
		step = r.ticket.Learn(verdict, r.next)
	}
	if tries.finish(); tries.unheard {
		r.ticket.Share()
		return exchange.Decision{}
	}
	return r.conclude(ctx, step, up)
}

// conclude asks the backups if the step says so, and answers.
func (r *callerRequest) conclude(ctx context.Context, step decide.Step, response *exchange.Upstream) exchange.Decision {
	if step.Action == decide.AskBackups {
		answer, err := r.walk.Ask(ctx, r.q.membership.own(step.Answer), r.ticket.Share)
		r.called(r.walk.Trail().Calls...)
		switch {
		case ctx.Err() != nil:
			return exchange.Decision{}
		case err != nil && response == nil:
			return r.deliver(overloaded(r.Provider), callerLabels)
		}
		step = decide.Step{Answer: answer}
	}
	d := r.settle(step, r.visit).after(r.q, r.ticket.Trail(), response)
	d.collapsed, d.stored = d.collapsed || r.walk.Trail().Collapsed, d.stored || r.walk.Trail().Stored
	return r.deliver(d, callerLabels)
}

func (c *caller) settle(step decide.Step, v *visit) delivery {
	for _, skipped := range step.Skipped {
		v.called(Call{Attempt: skipped, Start: time.Now()})
	}
	if step.Retold {
		step.Answer = c.chain.Retell(step.Answer)
	}
	return deliveryOf(step)
}

// leave runs last, however the request ends.
func (r *callerRequest) leave() dedup.Trail {
	if !r.sentAt.IsZero() {
		call := Call{Attempt: geocode.Attempt{Provider: r.Provider}, Start: r.sentAt, Duration: time.Since(r.sentAt)}
		if !r.q.RequestOnly && r.gaveUp(call.Duration) {
			call.Outcome, call.Reason = geocode.Error, geocode.ReasonTimeout
		}
		sent, finish := r.unseen()
		finish()
		r.called(call)
		r.billed(sent)
	}
	r.tab.Settle(0)()
	if r.walk != nil {
		r.walk.Close()
	}
	return r.ticket.Close()
}
