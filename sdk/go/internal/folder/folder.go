// Package folder keeps a device's state on disk. Several processes may share one folder.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// ErrBad marks a folder that is missing, damaged, of a newer format or not a device's.
var ErrBad = errors.New("the device's folder cannot be used")

const (
	identityFile = "device.json"
	archivesFile = "archives.json"
	pinsFolder   = "pins"
	seenFile     = "seen"
	seenLock     = "seen.lock"
	changeLock   = "lock"
	draftPrefix  = ".new-"
)

// A Folder is the path of a device's folder.
type Folder string

func (f Folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

func (f Folder) bad(format string, args ...any) error {
	return fmt.Errorf("%w: %s %s", ErrBad, f, fmt.Sprintf(format, args...))
}

// Locked runs change while nobody else can. Whoever writes what it has read must hold this lock.
func (f Folder) Locked(change func() error) error {
	lock := flock.New(f.path(changeLock))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

// claimInterval is how often [Claim] tries a lock that is taken.
const claimInterval = 20 * time.Millisecond

// Claim waits until no other goroutine or process holds the lock file at path, which release removes.
func Claim(ctx context.Context, path string) (release func(), err error) {
	for {
		lock := flock.New(path)
		if _, err := lock.TryLockContext(ctx, claimInterval); err != nil {
			return nil, err
		}
		// The last holder may have removed the file between its opening and its locking.
		held, heldErr := lock.Stat()
		named, namedErr := os.Stat(path)
		if os.SameFile(held, named) {
			return func() {
				err := os.Remove(path)
				if lock.Close(); err != nil {
					os.Remove(path) // Windows removes a file only if nobody has it open.
				}
			}, nil
		}
		lock.Close()
		if err := cmp.Or(heldErr, namedErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// prepare makes the folder and makes it private, unless it holds what is not a device's.
func (f Folder) prepare() error {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(f.path(identityFile)); err == nil {
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name != changeLock && name != pinsFolder && !strings.HasPrefix(name, draftPrefix) {
			return f.bad("holds other files; name a new or empty folder")
		}
	}
	if err := os.MkdirAll(f.path(pinsFolder), 0o700); err != nil {
		return err
	}
	if err := os.Chmod(string(f), 0o700); err != nil {
		return err
	}
	return syncFolder(f.path(".."))
}

// replace gives a file new content, which after a crash is there whole or not at all.
func replace(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), draftPrefix)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = Commit(file, path)
	}
	if err != nil {
		file.Close()
		os.Remove(file.Name())
	}
	return err
}

// Commit syncs and closes a finished file, and durably renames it to path, in the same folder.
func Commit(file *os.File, path string) error {
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It has no such call.
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
