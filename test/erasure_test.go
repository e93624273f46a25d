package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/geoproc/geoproc/internal/redistest"
	"github.com/geoproc/geoproc/test/internal/rig"
)

func TestPurgeForgetsAnAddressInEveryForm(t *testing.T) {
	t.Parallel()
	for name, setting := range map[string]string{"exact": "", "folded": folding} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			maps, batches, redis := rig.Nominatim(t), &batchServer{batchAPI: geocodioBatch}, redistest.Start(t)
			node := rig.Start(t, rig.Options{Redis: redis.URL(), Nominatim: rig.Nominatim(t), Config: setting + unpacedNominatim + fmt.Sprintf(`primaries:
  - {name: own, host: own.internal}
  - {name: maps, host: maps.internal, url: %q, dialect: nominatim}
  - {name: paid, host: paid.internal, url: %q, dialect: geocodio}
`, maps.URL, rig.Geocoder(t, batches.ServeHTTP).URL)})

			forms := func(house, cache string) {
				t.Helper()
				for _, lines := range [][]string{
					{rig.Search("Landstrasse N, 9490 Vaduz")},
					{rig.Search("landstr. N vaduz") + "&limit=1&country=LI", "x-api-key: team-a", "Accept-Language: de"},
					{"/v1/search?street=N+Landstrasse&city=Vaduz&postalcode=9490"},
					{"/v1/autocomplete?q=Landstrasse+N,+Vaduz"},
					{"/search?format=jsonv2&street=Landstrasse+N&city=Vaduz&country=Liechtenstein", atMaps},
					{nominatimSearch("Vaduz, Landstrasse N"), rig.TierHost},
				} {
					node.Get(regexp.MustCompile(`\bN\b`).ReplaceAllString(lines[0], house), lines[1:]...).Want(200, "x-cache: "+cache)
				}
				target, contentType, body := batches.ask(goodKey, []string{"Landstrasse " + house + ", Vaduz"})
				node.Send("POST", target, body, contentType, "Host: paid.internal").Want(200, "x-cache: "+cache)
			}
			forms("1", "MISS")
			forms("11", "MISS")
			waitStored(t, 14, redis)

			scans := func() string {
				return regexp.MustCompile(`cmdstat_scan:calls=\d+`).FindString(redis.Do("INFO", "commandstats").(string))
			}
			before := scans()
			ctlOn(t, node, "purge", "--address", "Landstrasse 1, Vaduz").want(0, "Forgot 7 records", "Not reached:", "idempotent POSTs")
			ctlOn(t, node, "purge", "--address", "Nowhere 1").want(0, "Nothing under the prefix")
			if after := scans(); after != before {
				t.Errorf("the purges looked through the other records: %s, and then %s", before, after)
			}
			if left := strings.ToLower(redisContents(redis)); regexp.MustCompile(`landstr\S* 1\b`).MatchString(left) {
				t.Errorf("Redis still has the address: %s", left)
			}
			forms("11", "HIT")
			forms("1", "MISS")
		})
	}
}

func TestPurgeForgetsTheCellOfAPoint(t *testing.T) {
	t.Parallel()
	node, redis := startOps(t, opsConfig+folding)
	for _, near := range []string{rig.Reverse(47.14101, 9.52151), "47.14101, 9.52151"} {
		node.Get(rig.Reverse(47.141, 9.5215)).Want(200, "x-cache: MISS")
		waitStored(t, 1, redis)
		ctlOn(t, node, "purge", "--address", near).want(0, "Forgot 1 record", "dedup.reverse_grid")
	}
}

func TestPurgeOfAnAddressNeedsNoConfig(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, nil)
	node := rig.Start(t, rig.Options{Config: folding + "store: {mode: cluster}", Redis: cluster.URL()})
	purge := func(flags ...string) ctlRun {
		return runCtl(t, append([]string{"purge", "--redis", cluster.URL(), "--redis-mode", "cluster", "--address"}, flags...)...)
	}
	others := []string{"100 S State St, Chicago, IL", "Apt 2, 5678 State St, Chicago"}
	for _, address := range append(others, abbreviated, "Apt 2, 1234 State St, Chicago, IL 60602") {
		node.Get(rig.Search(address)).Want(200, "x-cache: MISS")
	}
	waitStored(t, 4, cluster.Masters()...)
	purge("Apt 2, 1234 State St, Chicago").want(0, "Forgot 1 record")
	purge(spelledOut, "--provider", "nominatim").want(0, "Nothing under the prefix")
	purge(spelledOut, "--provider", "primary").want(0, "Forgot 1 record")
	node.Get(rig.Search(abbreviated)).Want(200, "x-cache: MISS")
	waitStored(t, 3, cluster.Masters()...)

	// As an eviction might, this takes the indexes and leaves the records.
	for _, master := range cluster.Masters() {
		for key := range master.TTLs() {
			if strings.HasSuffix(key, "index") || strings.HasSuffix(key, ":unindexed") {
				master.Do("DEL", key)
			}
		}
	}
	purge("100 N State St, Chicago, IL").want(0, "Forgot 1 record", "Every key was looked through")
	for _, address := range others {
		node.Get(rig.Search(address)).Want(200, "x-cache: HIT")
	}
}

func TestPurgeOnAClusterPutsAnOldWriterBeforeEvictions(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, nil)
	node := rig.Start(t, rig.Options{Config: "store: {mode: cluster}", Redis: cluster.URL()})
	for i := range 30 {
		node.Get(rig.Search(fmt.Sprint(i))).Want(200)
	}
	waitStored(t, 30, cluster.Masters()...)
	for _, master := range cluster.Masters() {
		master.Do("CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", 1)
		master.Do("CONFIG", "SET", "maxmemory", 0)
	}
	// The first release has written to one master, by this script. They answer in any order.
	script, err := os.ReadFile("testdata/unindexing_write.lua")
	if err != nil {
		t.Fatal(err)
	}
	cluster.Nodes[2].Do("SCRIPT", "LOAD", string(script))
	for range 10 {
		ctlOn(t, node, "purge", "--address", "Vaduz").want(0, "keeps no index")
	}
}
