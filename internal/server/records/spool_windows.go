package records

import (
	"errors"
	"os"
)

// Windows has no spool, so every record is committed before its answer.

func lockSpool(*os.File, bool) error { return errors.ErrUnsupported }

func mapSpool(*os.File, int) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmapSpool([]byte) error { return nil }
