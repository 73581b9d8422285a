package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"toolgate/internal/call"
	"toolgate/internal/fleet"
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
	accounts, err := s.ownAccounts(ctx)
	if err != nil {
		return record.Approval{}, err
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
		case a.Action != call.Review || d.Status != call.HoldApproved:
		case slices.Contains(accounts, fleet.NormalUser(a.User)):
			return refuse(ErrForbidden, "nobody approves their own review: ask another approver")
		case s.options.OAuth && strings.HasPrefix(s.Caller.User, fleet.TokenHolder):
			return refuse(ErrForbidden, "this token names nobody, so the review could be your own: sign in, or use a token that was made with --user")
		}
		return nil
	})
	return a, fromStore(err)
}

// ownAccounts returns the names that the caller's laptop may be enrolled under. Without an address
// that is its OS account's.
func (s Session) ownAccounts(ctx context.Context) ([]string, error) {
	user := fleet.NormalUser(strings.TrimPrefix(s.Caller.User, fleet.TokenHolder))
	mailbox, _, _ := strings.Cut(user, "@")
	listed, err := s.store.Accounts(ctx, user)
	return append(listed, user, mailbox), err
}
