package mcpconfig

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"toolgate/internal/host"
	"toolgate/internal/rawjson"
)

// converted holds a conversion for each path. TOML is slow to parse, and an export of permissions
// asks for the same file once for each tool.
var converted sync.Map

type conversion struct {
	toml []byte
	json rawjson.Object
}

// ReadTOML returns a config file as JSON. A missing file is an empty object.
func ReadTOML(v *host.View, path string) (rawjson.Object, error) {
	data, err := v.ReadFile(path)
	if host.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if last, ok := converted.Load(path); ok && bytes.Equal(last.(conversion).toml, data) {
		return slices.Clone(last.(conversion).json), nil
	}
	config, err := parseTOML(path, data)
	if err == nil {
		converted.Store(path, conversion{data, slices.Clone(config)})
	}
	return config, err
}

func parseTOML(path string, data []byte) (rawjson.Object, error) {
	var config map[string]any
	if err := toml.Unmarshal(data, &config); err != nil {
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := fault.Position()
			return nil, fmt.Errorf("%s is not valid TOML: line %d, column %d", path, line, column)
		}
		return nil, fmt.Errorf("%s is not valid TOML: %w", path, err)
	}
	data, err := json.Marshal(config, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("%s holds a value that toolgate cannot read: %w", path, err)
	}
	return rawjson.Parse(data)
}
