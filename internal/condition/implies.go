package condition

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/verge/verge/internal/exact"
)

// Implies reports whether wide plainly holds whenever narrow does: each of the
// clauses that && joins in it is one of narrow's, or a looser bound on the same value.
func Implies(narrow, wide string) bool {
	have, want := clauses(narrow), clauses(wide)
	return len(want) > 0 && !slices.ContainsFunc(want, func(w []lexer.Token) bool {
		return !slices.ContainsFunc(have, func(h []lexer.Token) bool { return same(h, w) || tighter(h, w) })
	})
}

// clauses splits a condition at each outermost &&, unless something binds less tightly.
func clauses(text string) [][]lexer.Token {
	tokens, err := lexer.Lex(file.NewSource(text))
	if err != nil || len(tokens) < 2 {
		return nil
	}
	tokens = tokens[:len(tokens)-1] // the end of the text
	var parts [][]lexer.Token
	depth, start := 0, 0
	for i, token := range tokens {
		switch {
		case token.Is(lexer.Bracket, "(", "[", "{"):
			depth++
		case token.Is(lexer.Bracket):
			depth--
		case depth > 0:
		case token.Is(lexer.Operator, "||", "or", "?", "|", "if"):
			return [][]lexer.Token{tokens}
		case token.Is(lexer.Operator, "&&", "and"):
			parts, start = append(parts, tokens[start:i]), i+1
		}
	}
	return append(parts, tokens[start:])
}

func same(a, b []lexer.Token) bool {
	return slices.EqualFunc(a, b, func(x, y lexer.Token) bool { return x.Kind == y.Kind && x.Value == y.Value })
}

// tighter compares two clauses of the form "args.amount <= 100".
func tighter(a, b []lexer.Token) bool {
	n := len(a) - 2
	other := func(t lexer.Token) bool { return !t.Is(lexer.Identifier) && !t.Is(lexer.Operator, ".") }
	if n < 1 || len(b) != len(a) || !same(a[:n], b[:n]) || slices.ContainsFunc(a[:n], other) || !a[n+1].Is(lexer.Number) || !b[n+1].Is(lexer.Number) {
		return false
	}
	x, errA := exact.Decimal(strings.ReplaceAll(a[n+1].Value, "_", ""))
	y, errB := exact.Decimal(strings.ReplaceAll(b[n+1].Value, "_", ""))
	if errA != nil || errB != nil {
		return false
	}
	order := exact.Compare(x, y)
	touching := order == 0 && len(a[n].Value) <= len(b[n].Value)
	return b[n].Is(lexer.Operator, "<", "<=") && a[n].Is(lexer.Operator, "<", "<=", "==") && (order < 0 || touching) ||
		b[n].Is(lexer.Operator, ">", ">=") && a[n].Is(lexer.Operator, ">", ">=", "==") && (order > 0 || touching)
}
