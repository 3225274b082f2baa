package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

type call struct {
	tool      string
	arguments any
	result    string
}

// reader returns the runs in one file.
type reader func(content []byte) ([][]call, error)

var readers = map[string]reader{"chat": readChats, "shell": readShell, "langchain": readLangChain}

type chatMessage struct {
	Content    string
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// readChats reads a list of conversations in the Chat Completions format.
func readChats(content []byte) (runs [][]call, err error) {
	var chats []struct{ Messages, Traj []chatMessage }
	if err := json.Unmarshal(content, &chats); err != nil {
		return nil, err
	}
	for _, chat := range chats {
		var run []call
		asked := map[string]call{}
		for _, message := range slices.Concat(chat.Messages, chat.Traj) {
			for _, c := range message.ToolCalls {
				asked[c.ID] = chatCall(c.Function.Name, []byte(c.Function.Arguments))
			}
			if c, answered := asked[message.ToolCallID]; answered {
				c.result = mcpText(message.Content)
				run = append(run, c)
			}
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// chatCall sees through a router's tool that calls another.
func chatCall(name string, arguments []byte) call {
	var routed struct {
		Tool   string `json:"tool_name"`
		Params json.RawMessage
	}
	if json.Unmarshal(arguments, &routed) != nil {
		return call{tool: name, arguments: string(arguments)}
	}
	if routed.Tool != "" && routed.Params != nil {
		return call{tool: routed.Tool, arguments: routed.Params}
	}
	return call{tool: name, arguments: json.RawMessage(arguments)}
}

const pythonString = `'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`

var (
	textContent   = regexp.MustCompile(`TextContent\(type='text', text=(` + pythonString + `)`)
	pythonToken   = regexp.MustCompile(pythonString + `|\b(?:None|True|False|nan)\b`)
	pythonEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\'`, `'`, `\"`, `"`)
	agentStep     = regexp.MustCompile(`(?s)^(` + pythonString + `), tool_input=(.*?), log=(?:` + pythonString + `)\), (.*)\)(?:, |\]\})$`)
)

func unquote(python string) string { return pythonEscapes.Replace(python[1 : len(python)-1]) }

// mcpText recovers the text of an MCP result that Python printed.
func mcpText(content string) string {
	var texts []string
	for _, match := range textContent.FindAllStringSubmatch(content, -1) {
		texts = append(texts, unquote(match[1]))
	}
	if texts == nil {
		return content
	}
	return strings.Join(texts, "\n")
}

// readShell reads one trajectory of SWE-agent.
func readShell(content []byte) ([][]call, error) {
	var file struct {
		Trajectory []struct{ Action, Observation string }
	}
	err := json.Unmarshal(content, &file)
	var run []call
	for _, step := range file.Trajectory {
		run = append(run, call{"bash", map[string]string{"command": step.Action}, step.Observation})
	}
	return [][]call{run}, err
}

// readLangChain reads a table whose third column is what Python printed of an agent's steps.
func readLangChain(content []byte) (runs [][]call, err error) {
	rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		var run []call
		for step := range strings.SplitSeq(row[min(2, len(row)-1)], "(AgentAction(tool=") {
			if parts := agentStep.FindStringSubmatch(step); parts != nil {
				c := call{tool: unquote(parts[1]), arguments: parts[2], result: pythonToJSON(parts[3])}
				if arguments := []byte(pythonToJSON(parts[2])); json.Valid(arguments) {
					c.arguments = json.RawMessage(arguments)
				}
				run = append(run, c)
			}
		}
		if run != nil {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

func pythonToJSON(python string) string {
	return pythonToken.ReplaceAllStringFunc(python, func(token string) string {
		switch token {
		case "None", "nan":
			return "null"
		case "True", "False":
			return strings.ToLower(token)
		}
		quoted, _ := json.Marshal(unquote(token))
		return string(quoted)
	})
}
