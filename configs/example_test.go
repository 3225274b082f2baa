package configs

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

const examplePath = "mcpvigil.example.yaml"

func TestTheExampleSetsOnlyDefaults(t *testing.T) {
	config, err := Load(examplePath)
	if config.Targets = nil; err != nil || !reflect.DeepEqual(config, Default()) {
		t.Errorf("%v: %+v", err, config)
	}
}

func TestTheExampleShowsEveryKeyWithAValueThatLoads(t *testing.T) {
	content, err := os.ReadFile(examplePath)
	if err != nil {
		t.Fatal(err)
	}
	text := string(content[strings.Index(string(content), "\nlisten:"):])
	path := filepath.Join(t.TempDir(), "all.yaml")
	if err := os.WriteFile(path, []byte(regexp.MustCompile(`(?m)^( *)# `).ReplaceAllString(text, "$1")), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err != nil {
		t.Error(err)
	}
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Map, reflect.Slice:
			visit(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "-" && !regexp.MustCompile(`\W`+key+`:`).MatchString(text) {
					t.Errorf("the example lacks %s of %s", key, of.Name())
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[Config]())
}
