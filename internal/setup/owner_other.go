//go:build !unix

package setup

import "os"

// A new file inherits its folder's access list here, which Verge does not read.

func keepOwner(*os.File, string) error { return nil }

func openToUsers(string) string { return "" }
