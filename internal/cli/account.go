package cli

import (
	"fmt"
	"os"
	"os/user"
	"strconv"

	"github.com/verge/verge/internal/authority"
)

// account returns who runs this command, as the operating system knows them.
// No flag or variable has a say, since the answer decides who may approve.
func account() (authority.Vote, error) {
	// Where the system has no name for the user, package user would believe $USER.
	if err := os.Unsetenv("USER"); err != nil {
		return authority.Vote{}, err
	}
	me, err := user.Current()
	if err != nil {
		// An account may have no name, as in a container.
		return authority.Vote{By: "uid:" + strconv.Itoa(os.Getuid())}, nil //nolint:nilerr // the number names it
	}
	ids, err := me.GroupIds()
	if err != nil {
		return authority.Vote{}, fmt.Errorf("cannot list the groups of %s: %w", me.Username, err)
	}
	vote := authority.Vote{By: me.Username}
	for _, id := range ids {
		if group, err := user.LookupGroupId(id); err == nil {
			vote.Groups = append(vote.Groups, group.Name)
		}
	}
	return vote, nil
}
