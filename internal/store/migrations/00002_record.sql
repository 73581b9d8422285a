-- +goose Up
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- The signed checkpoint of the trail's present end.
CREATE TABLE head (one BIGINT PRIMARY KEY, signed TEXT NOT NULL);
