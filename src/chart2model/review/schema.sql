CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS strata (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    position REAL NOT NULL,
    outside INTEGER NOT NULL
);

-- Everyone who could be sampled, in random order. A wave takes the next rows of each stratum.
CREATE TABLE IF NOT EXISTS candidates (
    id INTEGER PRIMARY KEY,
    patient_id TEXT NOT NULL,
    index_date TEXT NOT NULL,
    stratum INTEGER NOT NULL REFERENCES strata,
    flagged INTEGER,
    present INTEGER NOT NULL DEFAULT 1  -- 0 once the cohort no longer holds the row
);

-- Numbered at random within a wave, so that a number says nothing of the stratum.
CREATE TABLE IF NOT EXISTS charts (
    id INTEGER PRIMARY KEY,
    candidate INTEGER NOT NULL UNIQUE REFERENCES candidates,
    purpose TEXT NOT NULL CHECK (purpose IN ('evaluation', 'practice', 'design')),
    wave INTEGER NOT NULL,
    version TEXT  -- of the notes and events in its copy
);
CREATE TABLE IF NOT EXISTS copies (chart INTEGER PRIMARY KEY REFERENCES charts, document BLOB NOT NULL);

CREATE TABLE IF NOT EXISTS tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chart INTEGER NOT NULL REFERENCES charts,
    kind TEXT NOT NULL CHECK (kind IN ('first', 'second', 'check', 'adjudication', 'key', 'practice')),
    reviewer TEXT COLLATE NOCASE,
    revision INTEGER NOT NULL DEFAULT 0,
    draft TEXT,
    draft_basis TEXT,  -- the versions of the form and the chart that the draft was made on
    answer TEXT,
    label TEXT,  -- null until the task is finished
    difficult INTEGER NOT NULL DEFAULT 0,
    form_version TEXT,
    chart_version TEXT,
    seconds REAL NOT NULL DEFAULT 0,
    finished REAL
);
CREATE INDEX IF NOT EXISTS tasks_by_chart ON tasks (chart);
CREATE INDEX IF NOT EXISTS tasks_by_reviewer ON tasks (reviewer, label);

CREATE TABLE IF NOT EXISTS accounts (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL CHECK (role IN ('reviewer', 'clinician', 'lead')),
    password TEXT,
    active INTEGER NOT NULL DEFAULT 1
);
-- Tokens are kept only as hashes. The invitation of the first lead names nobody.
CREATE TABLE IF NOT EXISTS invitations (token TEXT PRIMARY KEY, name TEXT COLLATE NOCASE, expires REAL NOT NULL);
CREATE TABLE IF NOT EXISTS sign_ins (token TEXT PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE, began REAL NOT NULL, seen REAL NOT NULL);
CREATE TABLE IF NOT EXISTS attempts (name TEXT NOT NULL, at REAL NOT NULL);

CREATE TABLE IF NOT EXISTS audit (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    who TEXT NOT NULL,
    action TEXT NOT NULL,
    chart INTEGER,
    detail TEXT NOT NULL
);
CREATE TRIGGER IF NOT EXISTS audit_is_not_changed BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER IF NOT EXISTS audit_is_not_cut BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
