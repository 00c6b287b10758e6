CREATE SCHEMA sample;
CREATE TABLE sample.loam_states (workspace text, name text, start bigint, format integer NOT NULL, data bytea NOT NULL, PRIMARY KEY (workspace, name, start));
INSERT INTO sample.loam_states VALUES ('default', 'journal', 6, 1, 'second'), ('default', 'journal', 0, 1, 'first ');
