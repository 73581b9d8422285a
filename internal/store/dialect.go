package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

func (s *Store) postgres() bool { return s.file == "" }

// lock makes this the only writer. SQLite's transaction did so when it began.
func (t *tx) lock(ctx context.Context) error {
	if !t.store.postgres() {
		return nil
	}
	// The time-out frees the lock of a replica that froze or lost its network.
	_, err := t.ExecContext(ctx, `SELECT set_config('idle_in_transaction_session_timeout', '30s', true),
		pg_advisory_xact_lock('head'::regclass::oid::bigint)`)
	return err
}

// explain adds the next step to an error that comes from the SQLite file's disk.
func (s *Store) explain(err error) error {
	if err == nil || s.postgres() {
		return err
	}
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff // the rest is the extended code
	}
	switch {
	case code == sqlite3.SQLITE_FULL, errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("the disk that holds %s is full: free some space (%w)", s.file, err)
	case code == sqlite3.SQLITE_READONLY, errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s is read-only: make it and its folder writable (%w)", s.file, err)
	case code == sqlite3.SQLITE_IOERR, code == sqlite3.SQLITE_CANTOPEN:
		return fmt.Errorf("%s cannot be written: see whether its disk is full or read-only (%w)", s.file, err)
	case code == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("%s is damaged: restore a backup, or move it away to start a new record (%w)", s.file, err)
	}
	return err
}
