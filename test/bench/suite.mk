.PHONY: bench

# ONLY picks tests, and BENCH has the flags of main_test.go. For one figure and its profile:
#   make bench ONLY=Miss BENCH='-rounds 1 -peers=false -profile bin/profiles'
ONLY ?= .
BENCH ?= -write

bench: bin/envoy ## Measure beside the peers and rewrite docs/performance.md (13 minutes)
	@PATH="$$PATH:/usr/sbin" scripts/need.sh redis-server nginx=nginx-light wrk
	ulimit -n $$(ulimit -Hn); PATH="$$PATH:/usr/sbin" go test -C test/bench -tags bench -timeout 0 -run '$(ONLY)' -args $(BENCH)

.PHONY: bench-day test-day
bench-day: day_test = -run 'TestDay$$' -args -day 4m $(BENCH)
bench-day: ## Replay a working day of the addresses in GEOPROC_SPELLINGS, and draw docs/day.svg (5 minutes)
test-day: day_test = -count=1 -run TestDayCounts
test-day: ## Count the paid calls of a short one
bench-day test-day: bin/envoy
	@PATH="$$PATH:/usr/sbin" scripts/need.sh redis-server nginx=nginx-light
	@[ -f /usr/lib/nginx/modules/ngx_http_perl_module.so ] || scripts/need.sh libnginx-mod-http-perl
	GEOPROC_SPELLINGS='$(abspath $(or $(GEOPROC_SPELLINGS),$(error set GEOPROC_SPELLINGS to the data's folder)))' \
		PATH="$$PATH:/usr/sbin" go test -C test/bench -tags bench $(day_test)
