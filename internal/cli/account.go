package cli

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"sync"

	"github.com/verge/verge/internal/authority"
)

// local is the account that runs this program, looked up at most once.
var local struct {
	sync.Once
	user *user.User
}

// currentUser returns who runs this program, as the operating system knows them,
// or nil. No flag or variable has a say, since the answer decides who may approve.
func currentUser() *user.User {
	local.Do(func() {
		// Where the system has no name for the user, package user would believe $USER.
		// It is put back for the programs that Verge starts.
		if name, set := os.LookupEnv("USER"); set {
			_ = os.Unsetenv("USER")
			defer func() { _ = os.Setenv("USER", name) }()
		}
		local.user, _ = user.Current() // an account may have no name, as in a container
	})
	return local.user
}

func accountName() string {
	if me := currentUser(); me != nil {
		return me.Username
	}
	return "uid:" + strconv.Itoa(os.Getuid())
}

// account returns who runs this command, with their groups.
func account() (authority.Vote, error) {
	vote, me := authority.Vote{By: accountName()}, currentUser()
	if me == nil {
		return vote, nil
	}
	ids, err := me.GroupIds()
	if err != nil {
		return authority.Vote{}, fmt.Errorf("cannot list the groups of %s: %w", me.Username, err)
	}
	for _, id := range ids {
		if group, err := user.LookupGroupId(id); err == nil {
			vote.Groups = append(vote.Groups, group.Name)
		}
	}
	return vote, nil
}
