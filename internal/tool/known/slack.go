package known

import "github.com/verge/verge/internal/action"

var slack = Server{
	Name: "slack", Package: "@modelcontextprotocol/server-slack", Program: "mcp-server-slack", Info: "Slack MCP Server",
	Host: "slack.com",
	Tools: []Tool{
		{Names: "slack_list_channels", Effect: action.Read, Target: "channels"},
		{Names: "slack_get_users", Effect: action.Read, Target: "users"},
		{Names: "slack_get_user_profile", Effect: action.Read, Target: "user/{user_id}"},
		{Names: "slack_get_channel_history slack_get_thread_replies", Effect: action.Read, Target: "channel/{channel_id}"},
		{Names: "slack_post_message slack_reply_to_thread slack_add_reaction", Effect: action.External, Change: "send", Target: "channel/{channel_id}"},
	},
}
