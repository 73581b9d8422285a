package service

import (
	"cmp"
	"context"
	"strings"

	"toolgate/internal/call"
	"toolgate/internal/hold"
	"toolgate/internal/record"
)

// Approvals returns the newest holds with a status, or with any if it is empty, oldest first. A
// device sees its own.
func (s Session) Approvals(ctx context.Context, status call.HoldStatus) ([]record.Approval, error) {
	if err := s.needOwnReader(); err != nil {
		return nil, err
	}
	holds, err := s.store.Holds(ctx, status, s.Caller.Device)
	return holds, fromStore(err)
}

// Approval returns one hold.
func (s Session) Approval(ctx context.Context, id string) (record.Approval, error) {
	return s.ApprovalOn(ctx, id, "")
}

// ApprovalOn is Approval for an id that several devices may have used. A device sees only its own.
func (s Session) ApprovalOn(ctx context.Context, id, device string) (record.Approval, error) {
	if err := s.needOwnReader(); err != nil {
		return record.Approval{}, err
	}
	a, err := s.store.Hold(ctx, id, cmp.Or(s.Caller.Device, device))
	return a, fromStore(err)
}

// Settle approves or rejects a pending hold, or withdraws an approval.
func (s Session) Settle(ctx context.Context, d record.Settlement) (record.Approval, error) {
	if err := s.need(Approver, Admin); err != nil {
		return record.Approval{}, err
	}
	if err := d.Check(); err != nil {
		return record.Approval{}, refuse(ErrInvalid, "%v", err)
	}
	a, err := s.store.Settle(ctx, d, s.Caller.User, func(a *record.Approval) error {
		if err := hold.CanSettle(&a.Hold, d.Status); err != nil {
			return refuse(ErrConflict, "%v", err)
		}
		switch {
		case a.Device == "" && s.options.Dir == "":
			return refuse(ErrConflict, "this hold is on a machine that is not enrolled: run 'toolgate approve' or 'toolgate reject' there")
		case a.Device == "":
			// No sync fetches decisions for this machine, so its own file is changed.
			_, err := hold.Open(s.options.Dir).Settle(a.ID, d.Status, s.Caller.User, d.Cover)
			return err
		case a.Action == call.Review && d.Status == call.HoldApproved && strings.EqualFold(a.User, s.Caller.User):
			return refuse(ErrForbidden, "nobody approves their own review: ask another approver")
		}
		return nil
	})
	return a, fromStore(err)
}
