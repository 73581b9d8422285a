//go:build real && linux

package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"toolgate/internal/call"
	"toolgate/internal/rig"
	"toolgate/internal/store/storetest"
)

// BenchmarkIngest has 1,000 enrolled devices upload to 'toolgate serve' as fast as it acknowledges,
// beside OPA's server with its decision log. TOOLGATE_BENCH_UPLOADS sets the number of calls.
func BenchmarkIngest(b *testing.B) {
	calls := sizeFrom(b, "TOOLGATE_BENCH_UPLOADS", 600_000)
	var opa float64
	b.Run("OPA", func(b *testing.B) { opa = opaRate(b, calls/10) })
	onBothDatabases(b, func(b *testing.B, database storetest.Database) {
		// Sync sends what has gathered since its last upload, so batches grow when the gateway is busy.
		for _, perUpload := range []int{50, 10, 1} {
			b.Run(fmt.Sprint(perUpload), func(b *testing.B) {
				rounds := max(1, min(calls, calls*perUpload/10)/perUpload/storetest.People)
				rate, cpu, peak := gatewayRate(b, database(b), rounds, perUpload)
				fmt.Printf("  %2d calls an upload: %6.0f calls a second, in %3d MB, %3d µs of the gateway's CPU each", perUpload, rate, peak>>20, cpu.Microseconds())
				if opa > 0 {
					fmt.Printf("  %5.2f× OPA", rate/opa)
				}
				fmt.Println()
			})
		}
	})
}

// sender is one connection, and the bodies that it posts one after another. They are made beforehand,
// since the senders share the machine with the server.
type sender struct {
	header http.Header
	bodies [][]byte
}

// flood returns how long it takes until every body is answered with want.
func flood(b *testing.B, url, want string, senders []sender) time.Duration {
	group, ctx := errgroup.WithContext(b.Context())
	start := time.Now()
	for _, s := range senders {
		group.Go(func() error {
			client := &http.Client{Transport: new(http.Transport)}
			defer client.CloseIdleConnections()
			for _, body := range s.bodies {
				if answer, err := postBody(ctx, client, url, s.header, body); err != nil || !strings.Contains(answer, want) {
					return fmt.Errorf("got %q and %v, want %q", answer, err, want) //nolint:errorlint // err may be nil
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}

func postBody(ctx context.Context, client *http.Client, url string, header http.Header, body []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}

// gatewayRate returns the calls that are acknowledged a second, and the gateway's processor time for
// each, enrolment included, and its peak memory in bytes.
func gatewayRate(b *testing.B, source string, rounds, perUpload int) (rate float64, cpu time.Duration, peak int64) {
	g := rig.NewMachine(b).Serve("--db", source)
	senders := make([]sender, storetest.People)
	for person, admission := range enrolDevices(b, g, len(senders)) {
		senders[person].header = http.Header{"Authorization": {"Bearer " + admission.Credential},
			"Content-Type": {"application/jsonl"}, "Content-Encoding": {"gzip"}}
	}
	r, zipper := rand.New(rand.NewPCG(1, 1)), gzip.NewWriter(nil)
	for range rounds {
		for person := range senders {
			var zipped bytes.Buffer
			zipper.Reset(&zipped)
			_, _ = zipper.Write(jsonLines(b, storetest.Burst(r, person, time.Now(), perUpload))) // a bytes.Buffer takes everything
			_ = zipper.Close()
			senders[person].bodies = append(senders[person].bodies, zipped.Bytes())
		}
	}
	took := flood(b, g.URL+"/api/v1/device/events", `"duplicates":0}`, senders)
	peak = peakMemory(b, g.Cmd.Process.Pid)

	// What was acknowledged must outlast the process.
	g.Kill()
	calls := rounds * perUpload * len(senders)
	if found := countCalls(b, storetest.Open(b, source)); found != calls {
		b.Fatalf("%d calls were acknowledged, and %d are recorded", calls, found)
	}
	cpu = g.Cmd.ProcessState.UserTime() + g.Cmd.ProcessState.SystemTime()
	return float64(calls) / took.Seconds(), cpu / time.Duration(calls), peak
}

func jsonLines(b *testing.B, events []call.Event) []byte {
	var lines bytes.Buffer
	for _, e := range events {
		check(b, json.MarshalWrite(&lines, &e))
		lines.WriteByte('\n')
	}
	return lines.Bytes()
}

func peakMemory(b *testing.B, pid int) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, peak, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kilobytes int64
	if err == nil {
		_, err = fmt.Sscan(string(peak), &kilobytes)
	}
	if err != nil {
		b.Fatal(err)
	}
	return kilobytes << 10
}

// opaRate returns the calls a second that OPA decides by one rule and logs to a file, which it does not
// sync. It takes one call a request, here from 16 callers.
func opaRate(b *testing.B, calls int) float64 {
	const callers = 16
	m := rig.NewMachine(b)
	rules := m.Write("policy.rego", "package gate\n\ndefault allow := false\n\nallow if input.decision.call.readings[0].tool != \"delete\"\n")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	address := free.Addr().String()
	log, err := os.Create(filepath.Join(m.Home, "decisions.log"))
	if err = errors.Join(err, free.Close()); err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	server := m.Command(rig.Tool(b, "opa"), "run", "--server", "--addr", address, "--skip-version-check", "--log-level", "error", "--set", "decision_logs.console=true", rules)
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = server.Wait() }) // the benchmark's end has killed it
	url := "http://" + address + "/v1/data/gate/allow"
	rig.Eventually(b, "OPA answers", func() bool {
		answer, _ := postBody(b.Context(), &http.Client{Transport: new(http.Transport)}, url, http.Header{}, nil) // it may not listen yet
		return strings.Contains(answer, "result")
	})

	senders, r := make([]sender, callers), rand.New(rand.NewPCG(1, 1))
	for i := range calls {
		body, err := json.Marshal(map[string]call.Event{"input": storetest.Burst(r, i%storetest.People, time.Now(), 1)[0]})
		if err != nil {
			b.Fatal(err)
		}
		senders[i%callers] = sender{http.Header{"Content-Type": {"application/json"}}, append(senders[i%callers].bodies, body)}
	}
	rate := float64(calls) / flood(b, url, `"result":true`, senders).Seconds()
	if logged, err := os.ReadFile(log.Name()); err != nil || bytes.Count(logged, []byte(`"decision_id"`)) < calls {
		b.Fatalf("OPA did not log every call: %v", err)
	}
	fmt.Printf("  OPA's server, one call a request: %.0f calls a second\n", rate)
	return rate
}
