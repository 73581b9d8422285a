package service_test

import (
	"errors"
	"testing"

	"toolgate/internal/call"
	"toolgate/internal/hold"
	"toolgate/internal/record"
	"toolgate/internal/service"
	"toolgate/internal/state"
	"toolgate/internal/store"
	"toolgate/internal/store/storetest"
)

func TestGatewayOnOneMachineSettlesThatMachinesHolds(t *testing.T) {
	dir, ctx := state.Dir(t.TempDir()), t.Context()
	st, owner := storetest.Open(t, store.File(dir)), service.Caller{User: "ana", Role: service.Admin}
	held := call.Hold{Action: call.Review, User: "ana", Key: hold.Key("server", "call", "")}
	raised, err := hold.Open(dir).Claim(held, true)
	here := service.New(st, service.Options{Dir: dir})
	if err := errors.Join(err, here.Drain(ctx, dir)); err != nil {
		t.Fatal(err)
	}
	approve := record.Settlement{ID: raised.ID, Status: call.HoldApproved}

	if _, err := service.New(st, service.Options{}).As(owner).Settle(ctx, approve); !errors.Is(err, service.ErrConflict) {
		t.Errorf("a gateway that cannot reach the hold gave %v", err)
	}
	if _, err := here.As(owner).Settle(ctx, approve); err != nil {
		t.Fatal(err)
	}
	if h, err := hold.Open(dir).Claim(held, false); err != nil || h.Status != call.HoldSpent {
		t.Errorf("the retry found %+v: %v", h, err)
	}
}
