package folder

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy means that the memory of handled messages is open elsewhere.
var ErrBusy = errors.New("another goroutine or process is receiving for this device; stop it first")

// A Mark stands for one message.
type Mark [16]byte

const (
	// A record is a mark, and until when to keep it in milliseconds since 1970.
	recordSize = len(Mark{}) + 8
	// minGrowth keeps a small memory from being swept at every message.
	minGrowth = 1024
)

// marks maps each mark to the time until which it matters.
type marks struct {
	until   map[Mark]int64
	sweepAt int
}

// sweep forgets what has expired, if the set has doubled since the last time, and says if it did.
func (m *marks) sweep() bool {
	if len(m.until) < m.sweepAt {
		return false
	}
	now := time.Now().UnixMilli()
	before := len(m.until)
	maps.DeleteFunc(m.until, func(_ Mark, until int64) bool { return until < now })
	m.sweepAt = 2*len(m.until) + minGrowth
	return len(m.until) < before
}

// Seen remembers the messages that have been handled. It is for one goroutine at a time.
type Seen struct {
	path      string
	lock      *flock.Flock
	durable   marks
	transient marks
	size      int64  // of the whole records in the file
	unsaved   []byte // records
}

// OpenSeen reads the memory, and keeps others from it until it is closed.
func (f Folder) OpenSeen() (*Seen, error) {
	s := &Seen{path: f.path(seenFile), lock: flock.New(f.path(seenLock))}
	s.durable.until, s.transient.until = map[Mark]int64{}, map[Mark]int64{}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrBusy
	}
	records, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = replace(s.path, nil)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	// A crash can leave part of a record at the end, which the next one overwrites.
	for ; len(records) >= recordSize; records = records[recordSize:] {
		s.durable.until[Mark(records)] = int64(binary.BigEndian.Uint64(records[len(Mark{}):]))
		s.size += int64(recordSize)
	}
	return s, nil
}

// Has reports whether the message has been handled.
func (s *Seen) Has(mark Mark) bool { return s.durable.until[mark] != 0 || s.transient.until[mark] != 0 }

// Add remembers a message until at least that time. Unless it is transient, the next Sync stores it.
func (s *Seen) Add(mark Mark, until time.Time, transient bool) {
	ms := until.UnixMilli()
	if transient {
		s.transient.sweep()
		s.transient.until[mark] = max(ms, s.transient.until[mark])
	} else if ms > s.durable.until[mark] {
		s.durable.until[mark] = ms
		s.unsaved = appendRecord(s.unsaved, mark, ms)
	}
}

// Sync returns once all that was added is on disk.
func (s *Seen) Sync() error {
	if len(s.unsaved) == 0 {
		return nil
	}
	save := s.appendUnsaved
	if s.durable.sweep() {
		save = s.rewrite
	}
	if err := save(); err != nil {
		return err
	}
	s.unsaved = nil
	return nil
}

// Close lets others open the memory.
func (s *Seen) Close() error { return s.lock.Close() }

func (s *Seen) appendUnsaved() error {
	file, err := os.OpenFile(s.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(s.unsaved, s.size)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	s.size += int64(len(s.unsaved))
	return nil
}

func (s *Seen) rewrite() error {
	var records []byte
	for mark, until := range s.durable.until {
		records = appendRecord(records, mark, until)
	}
	if err := replace(s.path, records); err != nil {
		return err
	}
	s.size = int64(len(records))
	return nil
}

func appendRecord(records []byte, mark Mark, until int64) []byte {
	return binary.BigEndian.AppendUint64(append(records, mark[:]...), uint64(until))
}
