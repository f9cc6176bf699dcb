package known

import "github.com/verge/verge/internal/action"

const repository = "{owner}/{repo}"

var github = Server{
	Name: "github", Package: "@modelcontextprotocol/server-github", Program: "mcp-server-github", Info: "github-mcp-server",
	Host: "api.github.com", Args: "owner=segment repo=segment",
	Tools: []Tool{
		{Names: "search_repositories search_code search_issues search_users", Effect: action.Read, Target: "search"},
		{Names: "get_file_contents", Effect: action.Read, Target: repository, Args: "path=subpath path=mirror branch=subpath"},
		{
			Names: `list_commits list_issues get_issue get_pull_request list_pull_requests get_pull_request_files get_pull_request_status
				get_pull_request_comments get_pull_request_reviews`,
			Effect: action.Read, Target: repository,
		},
		{
			Names:  "create_or_update_file push_files create_branch",
			Effect: action.External, Change: "push", Target: repository, Args: "path=subpath branch=subpath from_branch=subpath",
		},
		{
			Names: `create_issue update_issue add_issue_comment create_pull_request create_pull_request_review merge_pull_request
				update_pull_request_branch fork_repository`,
			Effect: action.External, Change: "change", Target: repository, Args: "organization=segment",
		},
		{Names: "create_repository", Effect: action.External, Change: "change", Target: "{name}"},
	},
}
