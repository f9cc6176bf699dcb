package authority

import (
	"fmt"
	"math/big"
	"strings"
)

// Amount is an exact decimal in plain digits, such as "9000" or "0.10". The empty
// Amount is no amount: as a limit it limits nothing, and in a sum it is zero.
type Amount string

// maxDigits bounds the work that one amount can cause.
const maxDigits = 1000

// Check reports whether the amount can be counted. A negative one cannot, since
// it would refill a budget.
func (a Amount) Check() error {
	whole, fraction, pointed := strings.Cut(string(a), ".")
	if a != "" && (len(a) > maxDigits || !digits(whole) || pointed && !digits(fraction)) {
		return fmt.Errorf("%w: the amount %.40q is not a decimal of zero or more, such as 250 or 19.99", ErrInvalid, a)
	}
	return nil
}

func digits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// Counted returns what the amount adds to a sum: nothing, if it cannot be counted.
// A limit on amounts refuses such a call, but where there is none it may run.
func (a Amount) Counted() Amount {
	if a.Check() != nil {
		return ""
	}
	return a
}

// Add returns a + b. Like the methods below, it takes amounts that pass [Amount.Check].
func (a Amount) Add(b Amount) Amount { return decimal(new(big.Rat).Add(a.rat(), b.rat())) }

// Sub returns a - b, where b is no more than a.
func (a Amount) Sub(b Amount) Amount { return decimal(new(big.Rat).Sub(a.rat(), b.rat())) }

// Times returns a * n.
func (a Amount) Times(n int64) Amount { return decimal(new(big.Rat).Mul(a.rat(), big.NewRat(n, 1))) }

// Exceeds reports whether there is a limit and a is above it.
func (a Amount) Exceeds(limit Amount) bool { return limit != "" && a.rat().Cmp(limit.rat()) > 0 }

func (a Amount) rat() *big.Rat {
	if value, ok := new(big.Rat).SetString(string(a)); ok {
		return value
	}
	return new(big.Rat)
}

func decimal(value *big.Rat) Amount {
	places, _ := value.FloatPrec()
	return Amount(value.FloatString(places))
}
