//go:build !linux && !darwin

package session

import "errors"

// Find fails, since there is no sandbox here that would need it.
func Find(int) (Process, error) { return Process{}, errors.ErrUnsupported }

// Launch returns nothing.
func (Process) Launch() (args, env []string) { return nil, nil }
