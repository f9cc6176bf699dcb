package program

// This file proves that SQL only reads. It is no parser: it accepts one query built
// from what is known to be harmless, and leaves syntax errors to the database.

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// sqlMaxName is near the length at which the database cuts a name, so that two become one.
	sqlMaxName = 59
	// sqlChanges are the words that make a query write or lock, in any position.
	sqlChanges = "into insert update delete merge"
	// sqlSyntax are the keywords that may stand before a parenthesis.
	sqlSyntax = "select distinct on from join lateral only using where and or not in exists any all some between symmetric like ilike " +
		"case when then else as by having over filter group sets rollup cube union intersect except limit offset values row array " +
		"materialized explain analyze verbose zone"
	// sqlHarmless are PostgreSQL's own functions and types that only compute a value.
	// Any that takes a query, a file, a lock or a sequence is absent.
	sqlHarmless = "count sum avg min max every bool_and bool_or bit_and bit_or array_agg string_agg json_agg jsonb_agg json_object_agg " +
		"jsonb_object_agg stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp percentile_cont " +
		"percentile_disc mode grouping row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value " +
		"nth_value coalesce nullif greatest least abs ceil ceiling floor round trunc sign sqrt cbrt power pow exp ln log log10 " +
		"mod div pi random width_bucket sin cos tan asin acos atan atan2 degrees radians length char_length character_length " +
		"octet_length lower upper initcap trim btrim ltrim rtrim lpad rpad left right substr substring position strpos overlay " +
		"replace translate reverse concat concat_ws format split_part starts_with ascii chr md5 sha256 encode decode quote_ident " +
		"quote_literal regexp_replace regexp_match regexp_matches regexp_split_to_array regexp_split_to_table string_to_array " +
		"to_char to_number to_date to_timestamp to_hex now age extract date_part date_trunc date_bin make_date make_interval " +
		"make_timestamp timezone clock_timestamp statement_timestamp current_timestamp current_time localtimestamp array_length " +
		"array_position array_to_string array_append array_cat array_remove array_lower array_upper cardinality unnest " +
		"generate_series generate_subscripts to_json to_jsonb row_to_json json_build_object jsonb_build_object json_build_array " +
		"jsonb_build_array json_array_elements jsonb_array_elements json_array_elements_text jsonb_array_elements_text " +
		"json_array_length jsonb_array_length json_each jsonb_each json_each_text jsonb_each_text json_object_keys " +
		"jsonb_object_keys json_typeof jsonb_typeof json_extract_path jsonb_extract_path json_extract_path_text " +
		"jsonb_extract_path_text jsonb_pretty jsonb_set jsonb_strip_nulls jsonb_path_query jsonb_path_exists to_tsvector " +
		"to_tsquery plainto_tsquery websearch_to_tsquery ts_rank gen_random_uuid version current_database current_schema " +
		"current_schemas current_setting pg_typeof format_type to_regclass obj_description col_description pg_get_constraintdef " +
		"pg_get_indexdef pg_get_viewdef pg_get_expr pg_get_userbyid pg_table_is_visible pg_size_pretty pg_column_size " +
		"pg_table_size pg_indexes_size pg_relation_size pg_total_relation_size pg_database_size cast numeric decimal float char " +
		"character varchar varying bit date time timestamp timestamptz interval"
)

// SQLReads returns nil if text is provably one PostgreSQL query that only reads,
// and otherwise says what stands in the way. The proof is about the text: what a
// view or an overloaded function of the database does is that database's business.
func SQLReads(text string) error {
	if strings.Contains(text, `\'`) || strings.Contains(text, `\"`) {
		return errors.New("where a string with a backslash before a quote ends depends on the database's settings")
	}
	if strings.ContainsFunc(text, func(c rune) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' }) {
		return errors.New("it holds a control character")
	}
	q := sqlQuery{levels: []sqlLevel{{}}, results: map[string]bool{}}
	ended := false
	for token := range sqlTokens(text, "psql") {
		switch {
		case token == sqlToken{sqlMark, ";"}:
			ended = true
		case ended:
			return errors.New("it holds more than one statement")
		default:
			if err := q.take(token); err != nil {
				return err
			}
		}
	}
	if !q.begun {
		return errors.New("it holds no query")
	}
	// If f is a function's result, PostgreSQL reads f.name as the call name(f).
	for _, field := range q.fields {
		if q.results[field[0]] && !q.harmless(field[1]) && !among("key value ordinality", field[1]) {
			return fmt.Errorf("%.40s.%.40s may call a function", field[0], field[1])
		}
	}
	return nil
}

// sqlQuery is what has been seen of a query.
type sqlQuery struct {
	begun bool
	// last holds the latest tokens, the nearest first.
	last [3]sqlToken
	// levels has an entry for the query and for each open parenthesis.
	levels []sqlLevel
	// results holds the names that may stand for a function in FROM, and fields each a.b.
	results map[string]bool
	fields  [][2]string
	// known holds the names already found in sqlHarmless.
	known []string
}

type sqlLevel struct {
	// clause is "with", "from", "on" or empty.
	clause string
	// afterCall is set between a function in FROM and the next item.
	afterCall bool
}

func (q *sqlQuery) harmless(name string) bool {
	if !slices.Contains(q.known, name) && among(sqlHarmless, name) {
		q.known = append(q.known, name)
	}
	return slices.Contains(q.known, name)
}

func (q *sqlQuery) take(token sqlToken) (err error) {
	previous, level := q.last[0], &q.levels[len(q.levels)-1]
	switch {
	case token.kind == sqlCommand:
		return errors.New("it holds a backslash outside a string")
	case !q.begun && token != sqlToken{sqlMark, "("}:
		if q.begun = true; token.kind != sqlName || !among("select with values table show explain", token.text) {
			return fmt.Errorf("%.40s does not start a query", strings.ToUpper(token.text))
		}
		err = q.name(token.text, level)
	case token.kind == sqlMark:
		err = q.mark(token.text, level)
	case token.kind == sqlString && previous.text == "&" && q.last[1].text == "u":
		return errors.New("it holds Unicode escapes")
	case previous == sqlToken{sqlMark, "."}:
		err = q.field(strings.ToLower(token.text))
	case token.kind == sqlName:
		err = q.name(token.text, level)
	}
	if level.afterCall && token.kind != sqlMark {
		q.results[strings.ToLower(token.text)] = true
	}
	q.last = [3]sqlToken{token, previous, q.last[1]}
	return err
}

// sqlPlain refuses a word that the database would split, as it does 1into and 1$$.
func sqlPlain(name string) error {
	if strings.Contains(name, "$") || name[0] <= '9' && strings.Trim(name, "0123456789e") != "" {
		return fmt.Errorf("%.40q may be more than one word", name)
	}
	return nil
}

// field takes the name after a dot.
func (q *sqlQuery) field(name string) error {
	switch owner := q.last[1]; {
	case name == "":
		return nil
	case name[0] <= '9' || owner.kind == sqlName && owner.text != "" && owner.text[0] <= '9':
		// The dot belongs to a number, so a keyword may follow: 1.into
		return q.name(name, &q.levels[len(q.levels)-1])
	case (owner.kind == sqlMark || len(owner.text) > sqlMaxName) && !q.harmless(name):
		return fmt.Errorf(".%.40s may call a function", name)
	default:
		q.fields = append(q.fields, [2]string{strings.ToLower(owner.text), name})
		return sqlPlain(name)
	}
}

func (q *sqlQuery) name(name string, level *sqlLevel) error {
	previous := q.last[0].text
	switch {
	case among(sqlChanges, name), previous == "for" && (name == "share" || name == "key" || name == "no"):
		return fmt.Errorf("%s makes it write or lock", strings.ToUpper(name))
	case q.explains() && among("create declare execute refresh", name):
		return fmt.Errorf("it explains %s, which is no query", strings.ToUpper(name))
	case previous == "as" && q.last[0].kind == sqlName && name != "select":
		// An alias may be any keyword.
	case name == "with" && (previous == "" && q.last[0].kind == sqlName || previous == "("):
		level.clause = name
	case name == "from" && previous == "distinct" && among("is not", q.last[1].text) && q.last[1].kind == sqlName && q.last[2].text != ".":
		// A comparison, and no clause.
	case name == "from", name == "join":
		level.clause, level.afterCall = "from", false
	case name == "on" && level.clause == "from":
		level.clause, level.afterCall = name, false
	case among("select table where group having window order limit offset fetch union intersect except", name), name == "values" && level.clause == "with":
		*level = sqlLevel{}
	case level.clause == "from" && (strings.HasPrefix(name, "current_") || strings.HasSuffix(name, "user")):
		level.afterCall = true // a function that needs no parentheses
	}
	return sqlPlain(name)
}

// explains reports whether the next word could be the statement after EXPLAIN.
func (q *sqlQuery) explains() bool {
	return len(q.levels) == 1 && among("explain analyze analyse verbose )", q.last[0].text)
}

func (q *sqlQuery) mark(mark string, level *sqlLevel) error {
	switch mark {
	case "$":
		return errors.New("it holds a parameter")
	case ",":
		if level.afterCall = false; level.clause == "on" {
			level.clause = "from"
		}
	case ")":
		if len(q.levels) == 1 {
			return errors.New("its parentheses do not pair")
		}
		q.levels = q.levels[:len(q.levels)-1]
		if outer := &q.levels[len(q.levels)-1]; outer.clause == "from" && level.afterCall {
			outer.afterCall = true // ROWS FROM (f()) AS name
		}
	case "(":
		inner, err := q.open(level)
		q.levels = append(q.levels, inner)
		return err
	}
	return nil
}

// open judges what stands before a parenthesis, and returns the level inside it.
func (q *sqlQuery) open(level *sqlLevel) (sqlLevel, error) {
	name, before := q.last[0], q.last[1]
	qualified, from := before == sqlToken{sqlMark, "."}, level.clause == "from"
	switch {
	case name.kind == sqlMark || !q.begun,
		name.kind == sqlName && !qualified && among(sqlSyntax, name.text):
		if from {
			return sqlLevel{clause: "from"}, nil // joins may stand in parentheses
		}
	case from && before == sqlToken{sqlName, "as"},
		from && before == sqlToken{sqlMark, ")"} && name.text != "operator",
		level.clause == "with" && !qualified && among("with recursive ,", before.text):
		// The names of a table's columns follow.
	case name.kind == sqlName && q.harmless(name.text) && (!qualified || q.last[2] == sqlToken{sqlName, "pg_catalog"}):
		if from {
			level.afterCall, q.results[name.text] = true, true
		}
	default:
		return sqlLevel{}, fmt.Errorf("the function %.40q is not known to be harmless", name.text)
	}
	return sqlLevel{}, nil
}
