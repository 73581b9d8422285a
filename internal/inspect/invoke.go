package inspect

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/internal/call"
	"toolgate/internal/guard"
	"toolgate/internal/inspect/client"
	"toolgate/internal/policy"
	"toolgate/internal/rawjson"
)

// Invocation is a call that a person makes by hand.
type Invocation struct {
	Tool      string
	Arguments jsontext.Value
	// Confirm puts an ask to the person. With nil, an ask becomes a hold.
	Confirm func(question string) bool
}

// Reply is a tool's result, as the policy lets it through.
type Reply struct {
	Result jsontext.Value
	Failed bool
	// Findings are what the scanner found in it, and Notice says what was done about them.
	Findings []call.Finding
	Notice   string
}

// Invoke calls a tool through the guard. A call that is refused starts no server.
func (m *Machine) Invoke(ctx context.Context, s *Server, in Invocation, o client.Options) (*Reply, error) {
	// The guard denies a disabled server, and records the attempt.
	if status, _ := m.obstacle(s); status != Ready && status != Disabled {
		return nil, m.refusal(s)
	}
	defer guard.StartSync(m.Dir, m.View)
	g := guard.Local(m.Dir, m.View)
	r := &guard.Request{Call: *m.Call(s, in.Tool), Door: call.DoorCLI, Prompts: func(policy.Set) bool { return in.Confirm != nil }}
	r.Call.Arguments, r.Call.Conversation = in.Arguments, "shell-"+strconv.Itoa(os.Getppid())

	ruling := g.Before(r)
	if ruling.Answer == call.Asked {
		if r.Confirmed = in.Confirm(explanation(ruling)); !r.Confirmed {
			g.After(r, call.Result{Declined: true})
			return nil, errors.New("the call was not confirmed, and did not run")
		}
		ruling = g.Before(r)
	}
	if ruling.Answer.Blocks() {
		return nil, errors.New(explanation(ruling))
	}

	result, err := m.run(ctx, s, in, o)
	amendment := g.After(r, result)
	if amendment.Applied == call.Withhold {
		return nil, errors.New(amendment.Notice)
	}
	if amendment.Applied == call.Redact {
		result.Body = amendment.Body
	}
	if err != nil {
		return nil, errors.New(rawjson.String(result.Body))
	}
	return &Reply{Result: result.Body, Failed: result.Failed, Findings: amendment.Findings, Notice: amendment.Notice}, nil
}

func explanation(r call.Ruling) string {
	return strings.TrimSpace(strings.TrimPrefix(r.ForUser, "toolgate ") + " " + r.Private)
}

// run makes the call. With an error the result is that error's text, which may quote the server.
func (m *Machine) run(ctx context.Context, s *Server, in Invocation, o client.Options) (result call.Result, err error) {
	session, err := m.Connect(ctx, s, o)
	if err == nil {
		defer session.Close()
		start := time.Now()
		result.Body, err = session.Call(ctx, in.Tool, in.Arguments)
		result.Millis, err = time.Since(start).Milliseconds(), s.Explain(err)
	}
	if err != nil {
		result.Body = rawjson.Quote(err.Error())
	}
	result.Failed = err != nil || rawjson.Members(result.Body).True("isError")
	return result, err
}
