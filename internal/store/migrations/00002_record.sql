-- +goose Up
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- The signed checkpoint of the trail's present end.
CREATE TABLE head (one BIGINT PRIMARY KEY, signed TEXT NOT NULL);

-- Events that belong to no row of calls: holds and notices under their own id, and outcomes under
-- the id of a decision that has not arrived.
CREATE TABLE strays (id TEXT NOT NULL, device BIGINT NOT NULL, seq BIGINT NOT NULL, PRIMARY KEY (id, device, seq));

-- What many calls have in common. One index on calls.shape serves every filter on these columns.
CREATE TABLE shapes (
    id BIGINT PRIMARY KEY, identity TEXT NOT NULL, name TEXT NOT NULL, tool TEXT NOT NULL, agent TEXT NOT NULL,
    verdict TEXT NOT NULL, status TEXT NOT NULL, kinds BIGINT NOT NULL, words TEXT NOT NULL
);

-- Who uses which definition of a server, for all time. Lists are joined by newlines.
CREATE TABLE sightings (
    id BIGINT PRIMARY KEY, identity TEXT NOT NULL, name TEXT NOT NULL, person TEXT NOT NULL, agent TEXT NOT NULL,
    version TEXT NOT NULL, targets TEXT NOT NULL, doubts TEXT NOT NULL, indexes TEXT NOT NULL,
    calls BIGINT NOT NULL, first BIGINT NOT NULL, last BIGINT NOT NULL
);

-- The sightings that each device has in its configuration now.
CREATE TABLE configured (device TEXT NOT NULL, sighting BIGINT NOT NULL, PRIMARY KEY (device, sighting));

CREATE TABLE holds (
    id TEXT NOT NULL, device TEXT NOT NULL, status TEXT NOT NULL, time BIGINT NOT NULL, expires BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (id, device)
);
CREATE INDEX holds_time ON holds (time);
CREATE INDEX holds_status ON holds (status, expires);
CREATE INDEX holds_device ON holds (device, expires);
