package known

import "github.com/verge/verge/internal/action"

var filesystem = Server{
	Name: "filesystem", Package: "@modelcontextprotocol/server-filesystem", Program: "mcp-server-filesystem", Info: "secure-filesystem-server",
	Paths: FromAllowed,
	Tools: []Tool{
		{Names: "read_file read_text_file read_media_file", Effect: action.Read, Args: "path=read"},
		{Names: "read_multiple_files", Effect: action.Read, Args: "paths=read"},
		// search_files matches names, and opens no file.
		{Names: "list_directory list_directory_with_sizes directory_tree search_files", Effect: action.Read, Args: "path=list"},
		{Names: "get_file_info", Effect: action.Read, Args: "path=stat"},
		{Names: "list_allowed_directories", Effect: action.Read, Target: "allowed folders"},
		{Names: "write_file create_directory", Effect: action.Write, Args: "path=write"},
		// An edit answers with a diff, which shows the file.
		{Names: "edit_file", Effect: action.Write, ReadsIf: "dryRun=true", Args: "path=read path=write"},
		{Names: "move_file", Effect: action.Write, Args: "source=move destination=moved"},
	},
}
