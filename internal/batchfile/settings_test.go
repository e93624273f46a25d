package batchfile

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/geoproc/geoproc/internal/standin"
)

const (
	twoColumns = "address,billing\n,Triesen\nVaduz,Balzers\nSchaan,Eschen\n"
	noneAsked  = "address,billing,lon,lat,provider,precision,error\n,Triesen,,,,,no address\n"
	oneAsked   = noneAsked + "Vaduz,Balzers," + located + "\n"
	allAsked   = oneAsked + "Schaan,Eschen," + located + "\n"
)

// aimed is job with another target on the same server.
func aimed(t *testing.T, job Job, url, dialect string, header http.Header) Job {
	t.Helper()
	gateway, err := NewGateway(Target{URL: url, Dialect: dialect, Header: header})
	if err != nil {
		t.Fatal(err)
	}
	gateway.transport, job.Gateway = job.Gateway.transport, gateway
	return job
}

func TestAnotherColumnIsRefused(t *testing.T) {
	const first = "address,billing,lon,lat,provider,precision,error\nVaduz,Balzers," + located + "\n"
	const finished = first + "Schaan,Eschen," + located + "\n"
	job, server := newJob(t, "address,billing\nVaduz,Balzers\nSchaan,Eschen\n", west)
	wantRun(t, job, "")
	job.Column = "billing"
	for _, content := range []string{finished, first, first + "Scha"} {
		write(t, job.Out, content)
		wantRun(t, job, `out.csv was begun with --column "address"; go on as it was begun, or name another file`)
		wantFile(t, job.Out, content)
	}
	if server.calls.Load() != 2 {
		t.Error("the gateway was called")
	}
	job.Column = "ADDRESS"
	wantRun(t, job, "")
	wantFile(t, job.Out, finished)
}

func TestAnotherQuestionIsRefusedButNotAnotherKeyOrGateway(t *testing.T) {
	const url = "http://me:hush@127.0.0.1:1?country=LI&odd=hush&api_key=hush"
	job, _ := newJob(t, twoColumns, west)
	job = aimed(t, job, url, "mesh", nil)
	wantRun(t, job, "")
	billing, described := job, aimed(t, job, url, "mesh", nil)
	billing.Column, described.Gateway.target.Custom.Search.Path = "billing", "/find"
	write(t, job.Out, oneAsked)
	for want, other := range map[string]Job{
		`--column "address"`:             billing,
		`--dialect "mesh"`:               aimed(t, job, url, "nominatim", nil),
		"another search in --config":     described,
		"other parameters in --url":      aimed(t, job, strings.Replace(url, "LI", "CH", 1), "mesh", nil),
		"another Host header":            aimed(t, job, url, "mesh", http.Header{"Host": {"other.test"}}),
		"another Accept-Language header": aimed(t, job, url, "mesh", http.Header{"Accept-Language": {"de"}}),
	} {
		wantRun(t, other, "was begun with "+want+";")
		wantFile(t, job.Out, oneAsked)
	}
	wantRun(t, aimed(t, job, "http://127.0.0.1:2/geo?api_key=new&odd=hush&country=LI", "mesh", http.Header{"Authorization": {"new"}}), "")
	wantFile(t, job.Out, allAsked)

	stored := make([]byte, 1024)
	if n, err := unix.Getxattr(job.Out, attribute, stored); err != nil || strings.Contains(string(stored[:n]), "hush") {
		t.Errorf("got %q, %v", stored, err)
	}
}

func TestSettingsMayChangeUntilARowIsAnswered(t *testing.T) {
	job, server := newJob(t, twoColumns, standin.Status(404))
	wantRun(t, aimed(t, job, "http://127.0.0.1:1", "nominatim", nil), "check --url, --dialect")
	wantFile(t, job.Out, noneAsked)
	server.handler = west
	for range 2 {
		wantRun(t, job, "")
		wantFile(t, job.Out, allAsked)
	}
}

func TestACopyGoesOnWithAWarning(t *testing.T) {
	job, _ := newJob(t, twoColumns, west)
	var said strings.Builder
	job.Progress = &said
	wantRun(t, job, "")
	if err := os.Rename(job.Out, job.Out+".moved"); err != nil {
		t.Fatal(err)
	}
	moved := job
	moved.Out += ".moved"
	if wantRun(t, moved, ""); strings.Contains(said.String(), "Cannot check") {
		t.Errorf("got %q", &said)
	}
	write(t, job.Out, oneAsked)
	if wantRun(t, job, ""); !strings.Contains(said.String(), "Cannot check") {
		t.Errorf("got %q", &said)
	}
	wantFile(t, job.Out, allAsked)
}
