//go:build real && linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"toolgate/internal/api"
	"toolgate/internal/call"
	"toolgate/internal/fleet"
	"toolgate/internal/record"
	"toolgate/internal/service"
	"toolgate/internal/store"
	"toolgate/internal/store/storetest"
	"toolgate/internal/web"
)

// site is the dashboard of a filled store, on loopback.
type site struct {
	url, token string
	// call and hold are the ids of one of each.
	call, hold string
}

func serveDashboard(b *testing.B, f filled) site {
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx, svc := b.Context(), service.New(f.store, service.Options{})
	_, err := svc.Start(ctx)
	check(err)
	admin := svc.As(service.Caller{User: "bench", Role: service.Admin})
	token, err := admin.CreateToken(ctx, fleet.TokenRequest{Role: fleet.Admin})
	check(err)
	enrolled, err := admin.Devices(ctx)
	check(err)
	hooks := []fleet.Hook{{Agent: "claude", Levels: []call.Scope{call.ScopeManaged}}, {Agent: "cursor", Levels: []call.Scope{call.ScopeUser}}}
	for person := len(enrolled); person < storetest.People; person++ {
		d := fleet.Device{ID: fmt.Sprint("device", person), User: storetest.User(person), Host: fmt.Sprint("laptop-", person), Enrolled: time.Now()}
		check(f.store.AddDevice(ctx, &d, "bench", nil))
		check(f.store.SaveReport(ctx, d.ID, fleet.Report{Policy: 1, Hooks: hooks}))
	}
	page, err := admin.Calls(ctx, record.Query{Limit: 1})
	check(err)
	c, now := page.Calls[0], time.Now()
	held := call.Hold{ID: call.NewID(now), Status: call.HoldPending, Action: call.Review, Time: now, Expires: now.Add(time.Hour), Call: c.ID, Arguments: c.Arguments}
	_, err = f.store.Ingest(ctx, store.Source{Device: c.Device, User: c.User}, []call.Event{{ID: held.ID, Time: now, Hold: &held}})
	check(err)

	server, err := api.NewServer(svc, api.Options{URL: "http://localhost"})
	check(err)
	web.Mount(server, web.Options{})
	listener := httptest.NewServer(server)
	b.Cleanup(listener.Close)
	return site{listener.URL, token.Secret, c.ID, held.ID}
}

func (s site) pages() [][2]string {
	server := "/server?id=" + url.QueryEscape(storetest.Identity(0))
	pages := [][2]string{
		{"a server", server}, {"a server, 30 days", server + "&period=30d"}, {"a call", "/calls/" + s.call}, {"an approval", "/approvals/" + s.hold},
		{"activity, rare in a period", "/activity?finding=secrets&agent=codex&since=2020-01-01"},
		{"activity of a person", "/activity?user=" + url.QueryEscape(storetest.User(7))},
	}
	for _, path := range []string{
		"/", "/?period=30d", "/?period=90d", "/inventory", "/inventory?period=30d",
		"/activity", "/activity?q=server-3", "/activity?verdict=deny", "/activity?tool=" + storetest.Rare, "/activity?contains=ENG-1",
		"/approvals", "/alerts", "/violations", "/findings", "/anomalies", "/policy", "/policy/history", "/policy/history/1",
		"/registry", "/devices", "/people", "/settings", "/report", "/report?all=1", "/report.csv",
	} {
		pages = append(pages, [2]string{path, path})
	}
	return pages
}

// load returns how long a page took, to its last byte.
func (s site) load(b *testing.B, path string) time.Duration {
	r, err := http.NewRequestWithContext(b.Context(), http.MethodGet, s.url+path, nil)
	if err != nil {
		b.Fatal(err)
	}
	r.Header.Set("Authorization", "Bearer "+s.token)
	time.Sleep(10 * time.Millisecond) // to stay under the token's rate limit
	start := time.Now()
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		b.Fatal(err)
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		b.Fatalf("%s: %s, error %v", path, resp.Status, err)
	}
	return time.Since(start)
}

// BenchmarkPages loads every page of the dashboard at both sizes, in turns.
func BenchmarkPages(b *testing.B) {
	atBothSizes(b, func(b *testing.B, small, large filled) {
		const rounds = 7
		sites := [2]site{serveDashboard(b, small), serveDashboard(b, large)}
		fmt.Printf("  %-30s %10d %10d calls\n", "median ms at", small.calls, large.calls)
		var slowest, steepest float64
		for n, page := range sites[0].pages() {
			var times [2][]time.Duration
			for range rounds {
				for i, s := range sites {
					times[i] = append(times[i], s.load(b, s.pages()[n][1]))
				}
			}
			first, second := millis(quantile(times[0], 0.5)), millis(quantile(times[1], 0.5))
			slowest, steepest = max(slowest, second), max(steepest, second/first)
			fmt.Printf("  %-30s %10.1f %10.1f  %5.2f×\n", page[0], first, second, second/first)
		}
		fmt.Printf("  slowest page %.0f ms (aim: 200), largest ratio %.2f× (aim: 2)\n", slowest, steepest)
	})
}
