//go:build bench && linux

package bench

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/geoproc/geoproc/internal/envoyconfig"
	"github.com/geoproc/geoproc/internal/local"
	"github.com/geoproc/geoproc/internal/wire"
	"github.com/geoproc/geoproc/test/internal/rig"
)

// addition changes the lean floor's Envoy.
type addition func(*rig.EnvoyConfig, *extprocv3.ExternalProcessor)

// leanFloor has a filter that is on for all routes and names only its cluster, and sends two headers.
func leanFloor(name string, add addition, flags ...string) contender {
	return contender{name, yardstick, floorWith(func(c *rig.EnvoyConfig) {
		filter := &extprocv3.ExternalProcessor{
			MessageTimeout: durationpb.New(wire.MessageTimeout),
			GrpcService: &corev3.GrpcService{TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{
				EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{ClusterName: envoyconfig.ClusterName},
			}},
		}
		c.Manager.HttpFilters[0].Disabled = false
		for _, route := range c.Host.Routes {
			route.TypedPerFilterConfig = nil
		}
		if add != nil {
			add(c, filter)
		}
		c.Manager.HttpFilters[0].ConfigType = &hcmv3.HttpFilter_TypedConfig{TypedConfig: local.Pack(filter)}
	}, append([]string{"-headers=2"}, flags...)...)}
}

func TestLean(t *testing.T) {
	least, own, tenfold := newRunner(t, leanFloor("lean floor", nil), hotHit), newRunner(t, geoproc, hotHit), newRunner(t, geoproc, tenHot)
	least.send, own.send, tenfold.send = load.wrk, load.wrk, load.wrk
	for _, r := range []*runner{own, tenfold} {
		rig.Get(t, r.stack.URL+wrkTarget).Want(200, "x-cache: MISS")
	}
	s := race(t, time.Second, least, own, tenfold)
	s.result(figure{measure: "hot HITs, of the lean floor", geoproc: own.over(least).format(2), tenfold: tenfold.over(least).brief(2), target: "0.85"})
	s.publish()
}

const wrkTarget = "/v1/search?q=Vaduz"

var wrkSummary = regexp.MustCompile(`(\d+) requests in (\S+),`)

// wrk sends only a Host header, and checks only the status.
func (l load) wrk(t *testing.T, st *stack) tally {
	out, err := exec.Command("wrk", "-t1", fmt.Sprint("-c", l.connections), fmt.Sprintf("-d%.0f", l.duration.Seconds()), st.URL+wrkTarget).CombinedOutput()
	summary := wrkSummary.FindStringSubmatch(string(out))
	if err != nil || summary == nil || strings.Contains(string(out), "Non-2xx") || strings.Contains(string(out), "errors") {
		t.Fatalf("wrk: %v\n%s", err, out)
	}
	requests, err := strconv.Atoi(summary[1])
	check(t, err)
	took, err := time.ParseDuration(summary[2])
	check(t, err)
	return tally{requests: requests, took: took}
}

func onByRoute(metadata ...*corev3.HeaderValue) addition {
	return func(c *rig.EnvoyConfig, _ *extprocv3.ExternalProcessor) {
		c.Manager.HttpFilters[0].Disabled = true
		c.Host.Routes[0].TypedPerFilterConfig = map[string]*anypb.Any{envoyconfig.ExtProcName: local.Pack(&extprocv3.ExtProcPerRoute{
			Override: &extprocv3.ExtProcPerRoute_Overrides{Overrides: &extprocv3.ExtProcOverrides{GrpcInitialMetadata: metadata}},
		})}
	}
}

func withRouteName(c *rig.EnvoyConfig, filter *extprocv3.ExternalProcessor) {
	onByRoute()(c, filter)
	c.Host.Routes[0].Name, filter.RequestAttributes = "google", []string{"xds.route_name"}
}

func withMapper(c *rig.EnvoyConfig, filter *extprocv3.ExternalProcessor) {
	var shipped extprocv3.ExternalProcessor
	_ = envoyconfig.ExtProc(envoyconfig.ClusterName).GetTypedConfig().UnmarshalTo(&shipped)
	filter.MetadataOptions = shipped.MetadataOptions
	c.Manager.LocalReplyConfig = &hcmv3.LocalReplyConfig{Mappers: []*hcmv3.ResponseMapper{envoyconfig.OwnReplies()}}
}

func withPrincipal(_ *rig.EnvoyConfig, filter *extprocv3.ExternalProcessor) {
	filter.GrpcService.InitialMetadata = []*corev3.HeaderValue{{Key: wire.PrincipalKey, Value: string(envoyconfig.OwnPod)}}
}

func onlyPseudoHeaders(_ *rig.EnvoyConfig, filter *extprocv3.ExternalProcessor) {
	filter.ForwardRules = &extprocv3.HeaderForwardingRules{AllowedHeaders: &matcherv3.ListStringMatcher{
		Patterns: []*matcherv3.StringMatcher{{MatchPattern: &matcherv3.StringMatcher_Prefix{Prefix: ":"}}},
	}}
}

// TestGap adds one thing at a time to the lean floor. Each round has new
// processes, since two Envoys differ by more than most of these things cost.
func TestGap(t *testing.T) {
	contenders := []contender{
		leanFloor("lean floor", nil),
		leanFloor("per-route config", onByRoute()),
		leanFloor("that, naming a primary", onByRoute(&corev3.HeaderValue{Key: wire.PrimaryKey, Value: "google"})),
		leanFloor("that, as an attribute", withRouteName),
		leanFloor("the caller's principal", withPrincipal),
		leanFloor("surviving `local_reply_config`", withMapper, "-mark"),
		leanFloor("four more reply headers", nil, "-headers=6"),
		leanFloor("`forward_rules`", onlyPseudoHeaders),
	}
	used := make([]series, len(contenders))
	for round := range *rounds {
		t.Run(fmt.Sprint(round+1), func(t *testing.T) {
			runners := make([]*runner, len(contenders))
			for _, i := range inTurn(len(contenders), 2*round) {
				runners[i] = newRunner(t, contenders[i], hotHit)
				runners[i].load.duration /= 3
			}
			measureRound(t, round, turnLength/2, runners)
			for i, r := range runners {
				used[i] = append(used[i], r.envoyCPU...)
			}
		})
	}
	if t.Failed() {
		return
	}
	s := newSection(t)
	s.header(fmt.Sprintf("Envoy's CPU, over the lean floor's %.0f µs", used[0].median()), "µs")
	for i, c := range contenders[1:] {
		s.row(c.name, used[i+1].minus(used[0]).format(0))
	}
	if s.publish(); *write {
		check(t, rewrite(s.name, s.figures))
	}
}
