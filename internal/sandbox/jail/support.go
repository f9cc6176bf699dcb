package jail

import "fmt"

// Support says which jails work on this machine.
type Support struct {
	// Rules, Strict and Weak are true for each kind of jail that was seen to work.
	Rules, Strict, Weak bool
	// LandlockABI is the version of the kernel's Landlock, or 0 where there is none.
	LandlockABI int
	// Why says what stops Rules or Strict, and Remedy what to do about it.
	Why, Remedy string
	// AppArmor is true when the remedy is to install [AppArmorProfile].
	AppArmor bool
	// Gaps are what a strict jail enforces only in part on this kernel.
	Gaps []string
}

// AppArmorProfile returns a profile that lets binary make user namespaces, and
// changes nothing else. Whoever can replace binary gains the same right, so it
// should be a path that only root can write.
func AppArmorProfile(binary string) string {
	var path []byte
	for _, c := range []byte(binary) {
		switch c {
		case '"', '\\', '*', '?', '[', ']', '{', '}', '^', '@', '\n':
			path = fmt.Appendf(path, `\%03o`, c)
		default:
			path = append(path, c)
		}
	}
	return `abi <abi/4.0>,
include <tunables/global>

profile verge "` + string(path) + `" flags=(unconfined) {
  userns,

  include if exists <local/verge>
}
`
}
