//go:build !unix

package session

import (
	"errors"
	"os"
)

func readSmall(string) (string, error) { return "", errors.ErrUnsupported }

func dial(string) (*os.File, error) { return nil, errors.ErrUnsupported }
