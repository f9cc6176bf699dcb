package redact

import "strings"

// maxName is longer than any real name of a variable, flag or header.
const maxName = 96

// SecretName reports whether a variable, flag, header or JSON key with this
// name is likely to hold a secret: DB_PASSWORD, --api-key and clientSecret are;
// TOKEN_FILE, max_tokens and sortKey are not.
func SecretName(name string) bool {
	if len(name) > maxName {
		return false
	}
	if name == "KEY" {
		return true
	}
	secret, previous := false, ""
	for word, rest := nextWord(name); word != ""; word, rest = nextWord(rest) {
		switch {
		case previous == "" && (word == "no" || word == "ask" || word == "use"):
			return false // a switch, as in --no-password
		case secretWord(word, previous):
			secret = true
		case previous == "auth" && word != "header" && word != "code" || aboutSecret(word):
			secret = false
		}
		previous = word
	}
	return secret
}

func secretWord(word, previous string) bool {
	switch word {
	case "pass", "sshpass", "passin", "passout", "storepass", "keypass", "pw", "pwd", "passcode",
		"auth", "authorization", "bearer", "cookie", "cookies", "jwt", "otp", "pat",
		"secrets", "credential", "credentials", "creds", "sessionid":
		return true
	case "key":
		switch previous {
		case "", "sort", "primary", "foreign", "partition", "cache", "public", "object", "issue", "project", "host", "idempotency":
			return false
		}
		return true
	}
	for _, end := range [...]string{"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey"} {
		if strings.HasSuffix(word, end) {
			return true
		}
	}
	return false
}

// aboutSecret reports whether a name that ends in word says something about a
// secret, or names a file, and so does not hold one.
func aboutSecret(word string) bool {
	switch word {
	case "file", "path", "dir", "name", "id", "ids", "arn", "ref", "url", "uri", "endpoint", "type", "stdin", "env",
		"count", "limit", "length", "size", "ttl", "expiry", "helper", "command", "jar", "authentication",
		"js", "ts", "tsx", "py", "go", "rs", "rb", "sh", "md", "txt", "json", "yaml", "yml", "toml", "pem":
		return true
	}
	return false
}

// nextWord returns a name's first word in lower case. A word ends at anything
// but a letter, and where camelCase starts another.
func nextWord(name string) (word, rest string) {
	start := 0
	for start < len(name) && !isLetter(name[start]) {
		start++
	}
	end := start
	for end < len(name) && isLetter(name[end]) {
		end++
		if !isUpper(name[end-1]) && isUpper(at(name, end)) {
			break
		}
	}
	return strings.ToLower(name[start:end]), name[end:]
}

// secretParameter reports whether a URL's query parameter is secret although
// its name would be harmless elsewhere.
func secretParameter(name string) bool {
	switch strings.ToLower(name) {
	case "key", "code", "sig", "signature", "x-amz-signature", "x-goog-signature", "session":
		return true
	}
	return false
}

// passwordOption says how a program takes a password without calling it one.
type passwordOption struct {
	letters string   // short options
	long    []string // long options
	// attached is set when only -pVALUE is a password, and -p VALUE is not.
	attached bool
	// once is set for a wrapper, whose later options belong to another program.
	once bool
}

func passwordOptionOf(program string) (passwordOption, bool) {
	switch program {
	case "curl":
		return passwordOption{letters: "uUb", long: []string{"--user", "--proxy-user"}}, true
	case "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mariadb", "mariadb-dump", "7z":
		return passwordOption{letters: "p", attached: true}, true
	case "sshpass":
		return passwordOption{letters: "p", once: true}, true
	case "login", "mongo", "mongosh", "mongodump", "mongorestore": // docker login, az login
		return passwordOption{letters: "p"}, true
	case "redis-cli":
		return passwordOption{letters: "a"}, true
	case "sqlcmd", "zip", "unzip":
		return passwordOption{letters: "P"}, true
	}
	return passwordOption{}, false
}
