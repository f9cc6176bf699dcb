package known

import "github.com/verge/verge/internal/action"

// The server hands its arguments to git, so git's own description says what they
// do, an option in the place of a revision too.
var git = Server{
	Name: "git", Package: "mcp-server-git", Program: "mcp-server-git", Info: "mcp-git",
	Paths: FromWorkspace, Args: "repo_path=folder",
	Tools: []Tool{
		{Names: "git_status", Effect: action.Read, Runs: "git status"},
		{Names: "git_diff_unstaged", Effect: action.Read, Runs: "git diff"},
		{Names: "git_diff_staged", Effect: action.Read, Runs: "git diff --cached"},
		{Names: "git_diff", Effect: action.Read, Runs: "git diff {target}"},
		{Names: "git_log", Effect: action.Read, Runs: "git log --since={start_timestamp} --until={end_timestamp}"},
		{Names: "git_show", Effect: action.Read, Runs: "git show {revision}"},
		{Names: "git_branch", Effect: action.Read, Runs: "git branch --list {contains} {not_contains}"},
		// It stages ignored files too.
		{Names: "git_add", Effect: action.Write, Runs: "git add --force -- {files}"},
		{Names: "git_commit", Effect: action.Write, Runs: "git commit --message={message}"},
		{Names: "git_reset", Effect: action.Write, Runs: "git reset"},
		{Names: "git_create_branch", Effect: action.Write, Runs: "git branch {branch_name} {base_branch}"},
		{Names: "git_checkout", Effect: action.Write, Runs: "git checkout {branch_name}"},
		{Names: "git_init", Effect: action.Write, Runs: "git init"},
	},
}
