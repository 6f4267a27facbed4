package folder

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

// A user's id may be no valid file name, so its hash is used.
func (f Folder) pinPath(user string) string {
	return f.path(pinsFolder, hex.EncodeToString(sm.Sum([]byte(user))))
}

// Pin returns the user as pinned, or nil.
func (f Folder) Pin(user string) (*pb.User, error) {
	content, err := os.ReadFile(f.pinPath(user))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// The hash keeps a file that was cut short from passing for a user with fewer devices.
	pin := new(pb.User)
	if len(content) < sm.HashSize || !bytes.Equal(content[:sm.HashSize], sm.Sum(content[sm.HashSize:])) ||
		proto.Unmarshal(content[sm.HashSize:], pin) != nil || pin.Id != user {
		return nil, f.bad("has a damaged pin of %q; pin that user again", user)
	}
	return pin, nil
}

// SetPin stores the user's pin.
func (f Folder) SetPin(user *pb.User) error {
	content, err := proto.Marshal(user)
	if err != nil {
		return err
	}
	return replace(f.pinPath(user.Id), append(sm.Sum(content), content...))
}

// Archives returns the pinned ids of the users that have archives, and whether any list is pinned.
func (f Folder) Archives() (users []string, pinned bool, err error) {
	text, err := os.ReadFile(f.path(archivesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	if json.Unmarshal(text, &users) != nil {
		return nil, false, f.bad("has a damaged %s; pin the archives again", archivesFile)
	}
	return users, true, nil
}

// SetArchives stores the ids of the users that have archives.
func (f Folder) SetArchives(users []string) error {
	text, err := json.Marshal(users)
	if err != nil {
		return err
	}
	return replace(f.path(archivesFile), text)
}
