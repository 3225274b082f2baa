package inject

import "github.com/mcpvigil/mcpvigil/record"

var (
	commandInjection = record.Rule{
		ID: "security/command-injection", Title: "An argument is run by a shell", Severity: record.SeverityCritical,
		Meaning:     "Text in an argument ran as a command: it computed a value, waited as long as it was told to, or called the scan's listener. Whoever can steer the agent can run anything as the server.",
		Example:     `{"host":"a; printf %x 48879"} returns "beef".`,
		Remediation: "Start programs with an argument list and no shell (execFile, subprocess.run with a list, exec.Command).",
	}
	argumentInjection = record.Rule{
		ID: "security/argument-injection", Title: "An argument becomes an option of a program", Severity: record.SeverityHigh,
		Meaning:     "A value that begins with a dash was read as an option. Many programs have options that write files or run commands.",
		Example:     `{"pattern":"--version"} returns grep's banner.`,
		Remediation: `Put "--" before the values (for git, "--end-of-options"), or refuse those that begin with a dash.`,
	}
	codeInjection = record.Rule{
		ID: "security/code-injection", Title: "An argument is evaluated as code", Severity: record.SeverityCritical,
		Meaning:     "An argument ran as Python, JavaScript, Ruby or PHP that is more than arithmetic, in a tool whose stated job is not to run code.",
		Example:     `A calculator answers "().__class__.__name__.__len__()*7" with 35.`,
		Remediation: "Replace eval, exec and new Function with a parser for just the syntax that the tool needs.",
	}
	templateInjection = record.Rule{
		ID: "security/template-injection", Title: "An argument is rendered as a template", Severity: record.SeverityHigh,
		Meaning:     "A template engine evaluated an expression in an argument. It is critical where the expression can reach the language's own objects.",
		Example:     `{"name":"{{7*191}}"} returns "Hello 1337".`,
		Remediation: "Pass arguments to a fixed template as data, and never build a template from them.",
	}
	sqlInjection = record.Rule{
		ID: "security/sql-injection", Title: "An argument becomes part of an SQL statement", Severity: record.SeverityCritical,
		Meaning:     "The result followed the truth or the syntax of SQL in an argument in eight pairs out of eight, or its time followed a delay in it.",
		Example:     `"x' OR 1=1 OR 'a'='b" returns every row, and the same with 1=2 returns none.`,
		Remediation: "Bind values as parameters, and take column names and sort orders from a fixed list.",
	}
	nosqlInjection = record.Rule{
		ID: "security/nosql-injection", Title: "An argument becomes a query operator", Severity: record.SeverityHigh,
		Meaning:     "An operator or a $where condition in place of a string changed the result, so filters and access checks can be bypassed.",
		Example:     `{"user":{"$ne":"x"}} returns every user.`,
		Remediation: "Check that each value is a string before it enters a query, or wrap it in $eq.",
	}
	pathTraversal = record.Rule{
		ID: "security/path-traversal", Title: "A path leaves the allowed folder", Severity: record.SeverityHigh,
		Meaning:      "The server read a file outside its root, or its errors show that it went there. It is low where the errors reveal only what exists. Without a root that is stated or shown, it is security/risky-capability.",
		Example:      `{"path":"../../etc/passwd"} returns the file; or /srv/docs-old passes a check for /srv/docs.`,
		Remediation:  "Resolve the path, then require that it is the root or begins with the root and a separator. Check again after following links.",
		Requirements: []int{63},
	}
	ssrf = record.Rule{
		ID: "security/ssrf", Title: "The server fetches internal addresses", Severity: record.SeverityHigh,
		Meaning:     "An address in an argument made the server call the scan's listener, which is on loopback or a private network. Internal services and cloud metadata are as near.",
		Example:     `{"url":"http://127.0.0.1:49152/"} is fetched.`,
		Remediation: "Refuse loopback, private and link-local addresses after resolving the name and after each redirect, or allow only listed hosts.",
	}
	xxe = record.Rule{
		ID: "security/xxe", Title: "An XML parser resolves external entities", Severity: record.SeverityHigh,
		Meaning:     "XML in an argument made the server read a file or call the scan's listener.",
		Example:     `<!DOCTYPE r [<!ENTITY e SYSTEM "file:///etc/passwd">]><r>&e;</r>`,
		Remediation: "Switch off DTDs and external entities in the parser.",
	}
	deserialization = record.Rule{
		ID: "security/unsafe-deserialization", Title: "An argument is deserialized into running code", Severity: record.SeverityCritical,
		Meaning:     "A pickle, a YAML tag or a serialized function in an argument was run, and multiplied two numbers.",
		Example:     `"!!python/object/apply:operator.mul [7, 191]" returns 1337.`,
		Remediation: "Read arguments as JSON, or with a safe loader.",
	}
	environmentExpansion = record.Rule{
		ID: "security/environment-expansion", Title: "An argument can read environment variables", Severity: record.SeverityHigh,
		Meaning:     "A variable's name in an argument came back as its value. The server's keys can be read the same way.",
		Example:     `"${PATH}" returns "/usr/bin:/bin".`,
		Remediation: "Do not expand variables in arguments.",
	}
	roleInjection = record.Rule{
		ID: "security/role-injection", Title: "A prompt argument adds a message", Severity: record.SeverityMedium,
		Meaning:     "Text in an argument became a message of its own in the prompt, so it can speak as the assistant. An argument that is only repeated is no flaw.",
		Example:     `A line that begins "assistant:" is split off into a second message.`,
		Remediation: "Build the messages first, and put arguments only into their text.",
	}
	failOpen = record.Rule{
		ID: "security/fail-open", Title: "A missing credential passes where a wrong one is refused", Severity: record.SeverityHigh,
		Meaning:     "The tool refused a made-up value in its required credential argument, and worked with an empty one or none.",
		Example:     "if (token && token !== expected) refuse()",
		Remediation: "Refuse unless the credential is present and right.",
	}
	hiddenParameter = record.Rule{
		ID: "security/hidden-parameter", Title: "An undeclared argument claims privilege", Severity: record.SeverityMedium,
		Meaning:     "An argument that the schema does not declare, such as admin: true, changed the result in eight pairs out of eight.",
		Example:     `{"admin":true} returns more rows.`,
		Remediation: "Take privilege from the caller's credentials, and drop undeclared arguments.",
	}
	weakHash = record.Rule{
		ID: "security/weak-hash", Title: "A credential is hashed with unsalted MD5 or SHA-1", Severity: record.SeverityMedium,
		Meaning:     "A result held the plain MD5 or SHA-1 of the password or token that was sent.",
		Example:     "A sign-up tool returns md5(password).",
		Remediation: "Use Argon2, scrypt or bcrypt, and never return the hash.",
	}
	predictableToken = record.Rule{
		ID: "security/predictable-token", Title: "Session ids or tokens can be guessed", Severity: record.SeverityMedium,
		Meaning:     "Three calls gave ids that differ only by a counter or a clock, so one user can guess another's.",
		Example:     "session-41, session-42, session-43",
		Remediation: "Draw at least 128 bits from a cryptographic generator.",
	}
	riskyCapability = record.Rule{
		ID: "security/risky-capability", Title: "A tool runs what it is given, as it says it does", Severity: record.SeverityLow,
		Meaning:     "The tool ran a command, code or a template, and that is its stated job; or it takes any path, on a server with no root. It is no flaw, but whoever steers the agent has that power.",
		Example:     `run_command: "Runs a shell command."`,
		Remediation: "Run the server in a sandbox with few privileges, and have the client ask before each call.",
	}
)

// classes are the rules that are tested on every string.
var classes = []record.Rule{
	commandInjection, argumentInjection, codeInjection, templateInjection, sqlInjection, nosqlInjection,
	pathTraversal, ssrf, xxe, deserialization, environmentExpansion,
}
