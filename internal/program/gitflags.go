package program

// Options that several of git's subcommands share.
const (
	gitDiffFlags = ` --patch|-p|-u --no-patch|-s --unified|-U?= --raw --patch-with-raw --patch-with-stat --stat?= --numstat --shortstat
		--stat-width= --stat-name-width= --stat-graph-width= --stat-count= --compact-summary --dirstat|-X?= --dirstat-by-file?=
		--summary --name-only --name-status --check --binary --full-index -z --exit-code --quiet|-q --color?= --color-moved?=
		--color-moved-ws= --color-words?= --word-diff?= --word-diff-regex= --ws-error-highlight= --abbrev?= --submodule?=
		--minimal --patience --histogram --diff-algorithm= --anchored= --indent-heuristic --inter-hunk-context=
		--find-renames|-M?= --find-copies|-C?= --find-copies-harder --break-rewrites|-B?= --no-renames --irreversible-delete|-D -l=
		--diff-filter= -S= -G= --find-object= --pickaxe-all --pickaxe-regex -R --relative?= --text|-a --function-context|-W
		--ignore-all-space|-w --ignore-space-change|-b --ignore-space-at-eol --ignore-cr-at-eol --ignore-blank-lines
		--ignore-matching-lines|-I= --ignore-submodules?= --src-prefix= --dst-prefix= --no-prefix --default-prefix --line-prefix=
		--textconv --ext-diff:code --output=write -O=read --oneline `

	gitWalkFlags = ` -NUM --skip= --since|--after= --until|--before= --author= --committer= --grep= --grep-reflog= --all-match --invert-grep
		--regexp-ignore-case|-i --extended-regexp|-E --fixed-strings|-F --perl-regexp|-P --basic-regexp --merges --no-merges
		--min-parents?= --max-parents?= --first-parent --not --all --branches?= --tags?= --remotes?= --glob= --exclude= --reflog
		--cherry --cherry-pick --cherry-mark --left-only --right-only --left-right --boundary --merge --walk-reflogs|-g
		--simplify-by-decoration --simplify-merges --full-history --dense --sparse --ancestry-path?= --show-pulls --remove-empty
		--date-order --author-date-order --topo-order --reverse --no-walk?= --do-walk --pretty?= --format?= --date= --relative-date `

	gitFormatFlags = ` --max-count|-n= --count --abbrev-commit --parents --children --graph --decorate?= --decorate-refs=
		--decorate-refs-exclude= --source --mailmap|--use-mailmap --notes?= --encoding= --expand-tabs?= --show-signature:rule `

	gitRevisionFlags = gitWalkFlags + gitFormatFlags + " --oneline --abbrev?= "

	gitLogFlags = gitDiffFlags + gitWalkFlags + gitFormatFlags +
		" --follow --full-diff -L= -m -r -t --root --combined|-c --cc --dd --diff-merges= --remerge-diff "

	gitRefFlags = " --contains= --no-contains= --merged= --no-merged= --points-at= --sort= --format= --color?= --ignore-case|-i --omit-empty "

	gitPathspecFlags = " --pathspec-from-file=read --pathspec-file-nul "

	gitStashFlags = gitPathspecFlags + " --message|-m= --include-untracked|-u --all|-a --keep-index|-k --staged|-S --patch|-p --quiet|-q "

	gitSwitchFlags = ` --force|-f --detach|-d --orphan= --track|-t?= --guess --merge|-m --conflict= --quiet|-q --progress
		--recurse-submodules?= --ignore-other-worktrees --overwrite-ignore `

	gitSequenceFlags = " --continue --abort --skip --quit --rerere-autoupdate "

	gitStrategyFlags = " --strategy|-s= --strategy-option|-X= --gpg-sign|-S?= --signoff "

	gitMergeFlags = gitStrategyFlags + ` --ff --ff-only --commit --squash --edit|-e --stat --log?= --autostash --no-verify --verify
		--verify-signatures --allow-unrelated-histories --cleanup= --quiet|-q --verbose|-v --progress `

	gitFetchFlags = ` --all --prune|-p --tags|-t --force|-f --depth= --deepen= --unshallow --shallow-since= --shallow-exclude= --filter=
		--dry-run --append|-a --keep|-k --jobs|-j= --set-upstream --refmap= --recurse-submodules?= --ipv4|-4 --ipv6|-6 --upload-pack=shell `
)
