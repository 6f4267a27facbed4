package folder

import (
	"os"
	"testing"
	"time"
)

// remember adds the marks in one opening of the memory, which it returns closed.
func remember(t *testing.T, f Folder, until time.Time, marks ...Mark) *Seen {
	t.Helper()
	seen, err := f.OpenSeen()
	if err != nil {
		t.Fatal(err)
	}
	defer seen.Close()
	for _, mark := range marks {
		seen.Add(mark, until, false)
	}
	if err := seen.Sync(); err != nil {
		t.Fatal(err)
	}
	return seen
}

func TestHalfARecordSpoilsNoOther(t *testing.T) {
	f, later := Folder(t.TempDir()), time.Now().Add(time.Hour)
	remember(t, f, later, Mark{1}, Mark{2})
	if err := os.Truncate(f.path(seenFile), int64(recordSize)+5); err != nil {
		t.Fatal(err)
	}
	remember(t, f, later, Mark{3})
	if seen := remember(t, f, later); !seen.Has(Mark{1}) || seen.Has(Mark{2}) || !seen.Has(Mark{3}) {
		t.Errorf("it holds %v, want marks 1 and 3", seen.durable.until)
	}
}

func TestExpiredMarksLeaveTheDisk(t *testing.T) {
	f := Folder(t.TempDir())
	if err := os.WriteFile(f.path(seenFile), appendRecord(appendRecord(nil, Mark{1}, 1), Mark{2}, 2), 0o600); err != nil {
		t.Fatal(err)
	}
	remember(t, f, time.Now().Add(time.Hour), Mark{3})
	if seen := remember(t, f, time.Time{}); seen.size != int64(recordSize) || !seen.Has(Mark{3}) {
		t.Errorf("it holds %v, want mark 3", seen.durable.until)
	}
}
