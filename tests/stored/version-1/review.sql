-- A review store of version 1, with synthetic patients.
BEGIN TRANSACTION;
CREATE TABLE accounts (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL CHECK (role IN ('reviewer', 'clinician', 'lead')),
    password TEXT,
    active INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE attempts (name TEXT NOT NULL, at REAL NOT NULL);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    who TEXT NOT NULL,
    action TEXT NOT NULL,
    chart INTEGER,
    detail TEXT NOT NULL
);
INSERT INTO "audit" VALUES(1,'2027-01-03T02:45:48.731Z','(command line)','draw wave',NULL,'{"wave": 1, "charts": 4, "outside": 0, "aim": ["ppv", "sensitivity"]}');
INSERT INTO "audit" VALUES(2,'2027-01-03T02:45:49.005Z','(command line)','new form',NULL,'{"version": "v4ada836b92", "form": "{\"question\": \"Did the patient have acute pancreatitis?\", \"guidance\": \"Judge the episode within 14 days of the index date.\", \"items\": [{\"name\": \"pain\", \"question\": \"Abdominal pain consistent with pancreatitis\", \"guidance\": \"Acute, persistent and epigastric, often radiating to the back.\"}, {\"name\": \"enzymes\", \"question\": \"Lipase at least 3 times the upper limit\", \"guidance\": \"\"}, {\"name\": \"imaging\", \"question\": \"Characteristic findings on imaging\", \"guidance\": \"CT, MRI or ultrasound.\"}], \"rule\": \"at_least(2, pain, enzymes, imaging)\"}"}');
INSERT INTO "audit" VALUES(3,'2027-01-03T02:45:49.020Z','ann','view',1,'{"task": 1}');
INSERT INTO "audit" VALUES(4,'2027-01-03T02:45:49.025Z','ann','view',1,'{"task": 1}');
INSERT INTO "audit" VALUES(5,'2027-01-03T02:45:49.026Z','ann','answer',1,'{"task": 1, "kind": "first", "reviewer": "ann", "label": "case", "form": "v4ada836b92", "records": "f7aa09d8897133efa08dac9d", "answer": {"items": {"pain": "yes", "enzymes": "yes", "imaging": "yes"}, "evidence": [], "difficult": false, "unreviewable": false, "comment": ""}}');
INSERT INTO "audit" VALUES(6,'2027-01-03T02:45:49.026Z','ann','view',2,'{"task": 2}');
INSERT INTO "audit" VALUES(7,'2027-01-03T02:45:49.026Z','ann','view',2,'{"task": 2}');
INSERT INTO "audit" VALUES(8,'2027-01-03T02:45:49.026Z','ann','answer',2,'{"task": 2, "kind": "first", "reviewer": "ann", "label": "case", "form": "v4ada836b92", "records": "0e758a51f309d5a4b2163de0", "answer": {"items": {"pain": "yes", "enzymes": "yes", "imaging": "yes"}, "evidence": [], "difficult": false, "unreviewable": false, "comment": ""}}');
INSERT INTO "audit" VALUES(9,'2027-01-03T02:45:49.026Z','ann','view',3,'{"task": 5}');
INSERT INTO "audit" VALUES(10,'2027-01-03T02:45:49.026Z','ann','view',3,'{"task": 5}');
INSERT INTO "audit" VALUES(11,'2027-01-03T02:45:49.026Z','ann','answer',3,'{"task": 5, "kind": "first", "reviewer": "ann", "label": "case", "form": "v4ada836b92", "records": "7dbe6dd35d5c8f5085a3f9df", "answer": {"items": {"pain": "yes", "enzymes": "yes", "imaging": "yes"}, "evidence": [], "difficult": false, "unreviewable": false, "comment": ""}}');
INSERT INTO "audit" VALUES(12,'2027-01-03T02:45:49.026Z','ann','view',4,'{"task": 6}');
INSERT INTO "audit" VALUES(13,'2027-01-03T02:45:49.026Z','ann','view',4,'{"task": 6}');
INSERT INTO "audit" VALUES(14,'2027-01-03T02:45:49.026Z','ann','answer',4,'{"task": 6, "kind": "first", "reviewer": "ann", "label": "case", "form": "v4ada836b92", "records": "611d229431029dbeb98e8972", "answer": {"items": {"pain": "yes", "enzymes": "yes", "imaging": "yes"}, "evidence": [], "difficult": false, "unreviewable": false, "comment": ""}}');
CREATE TABLE candidates (
    id INTEGER PRIMARY KEY,
    patient_id TEXT NOT NULL,
    index_date TEXT NOT NULL,
    stratum INTEGER NOT NULL REFERENCES strata,
    flagged INTEGER,
    present INTEGER NOT NULL DEFAULT 1  -- 0 once the cohort no longer holds the row
);
INSERT INTO "candidates" VALUES(1,'184','2020-12-21',1,NULL,1);
INSERT INTO "candidates" VALUES(2,'104','2021-10-25',1,NULL,1);
INSERT INTO "candidates" VALUES(3,'168','2021-07-15',1,NULL,1);
INSERT INTO "candidates" VALUES(4,'48','2019-09-12',1,NULL,1);
INSERT INTO "candidates" VALUES(5,'167','2023-08-23',1,NULL,1);
INSERT INTO "candidates" VALUES(6,'158','2021-09-03',1,NULL,1);
INSERT INTO "candidates" VALUES(7,'5','2019-07-23',1,NULL,1);
INSERT INTO "candidates" VALUES(8,'33','2018-11-05',1,NULL,1);
INSERT INTO "candidates" VALUES(9,'134','2014-04-11',1,NULL,1);
INSERT INTO "candidates" VALUES(10,'137','2022-01-17',1,NULL,1);
INSERT INTO "candidates" VALUES(11,'14','2021-11-24',1,NULL,1);
INSERT INTO "candidates" VALUES(12,'16','2016-08-16',1,NULL,1);
INSERT INTO "candidates" VALUES(13,'101','2022-02-19',1,NULL,1);
INSERT INTO "candidates" VALUES(14,'166','2016-05-15',1,NULL,1);
INSERT INTO "candidates" VALUES(15,'11','2021-03-23',1,NULL,1);
INSERT INTO "candidates" VALUES(16,'98','2021-09-28',1,NULL,1);
INSERT INTO "candidates" VALUES(17,'199','2021-03-13',1,NULL,1);
INSERT INTO "candidates" VALUES(18,'157','2021-04-22',1,NULL,1);
CREATE TABLE charts (
    id INTEGER PRIMARY KEY,
    candidate INTEGER NOT NULL UNIQUE REFERENCES candidates,
    purpose TEXT NOT NULL CHECK (purpose IN ('evaluation', 'practice', 'design')),
    wave INTEGER NOT NULL,
    version TEXT  -- of the notes and events in its copy
);
INSERT INTO "charts" VALUES(1,2,'evaluation',1,'f7aa09d8897133efa08dac9d');
INSERT INTO "charts" VALUES(2,4,'evaluation',1,'0e758a51f309d5a4b2163de0');
INSERT INTO "charts" VALUES(3,1,'evaluation',1,'7dbe6dd35d5c8f5085a3f9df');
INSERT INTO "charts" VALUES(4,3,'evaluation',1,'611d229431029dbeb98e8972');
CREATE TABLE copies (chart INTEGER PRIMARY KEY REFERENCES charts, document BLOB NOT NULL);
INSERT INTO "copies" VALUES(1,X'7B2270617469656E745F6964223A22313034222C22696E6465785F64617465223A22323032312D31302D3235222C22736578223A2266656D616C65222C22616765223A38312C226E6F746573223A5B7B2264617465223A22323032312D31302D3235222C226E6F74655F6964223A2231303430303030222C226E6F74655F74797065223A22456D657267656E6379206E6F7465222C2274657874223A22484953544F5259204F462050524553454E5420494C4C4E4553533A5C6E38312D796561722D6F6C6420776F6D616E2E204861732068616420766F6D6974696E672073696E6365206E6F6F6E2E204578616D696E6174696F6E2073686F77732065706967617374726963207061696E2E204D656469636174696F6E206C6973742072657669657765642E2057616C6B73206D6F737420646179732E204C6976657320617420686F6D6520616E64206D616E616765732077656C6C2E205175657374696F6E73207765726520616E7377657265642E5C6E5C6E4153534553534D454E5420414E4420504C414E3A5C6E4162646F6D696E616C207061696E2E20466C7569647320616E6420616E616C67657369612E5C6E222C22646179223A302C226D61726B73223A5B5B39342C3130392C5B5D5D2C5B3233332C3234372C5B5D5D5D7D5D2C226576656E7473223A5B7B2264617465223A22323032312D31302D3235222C22636F6465223A224943443130204B38302E3230222C22646179223A302C226C616E65223A22436F646573227D2C7B2264617465223A22323032312D31302D3235222C22636F6465223A224943443130204B38352E3930222C22646179223A302C226C616E65223A22436F646573227D2C7B2264617465223A22323032312D31302D3235222C22636F6465223A224C4F494E4320333034302D33222C2276616C7565223A3338392E302C22756E6974223A22552F4C222C226C696D6974223A36302E302C22646179223A302C226C616E65223A224C616273222C22746F706963223A226C6970617365227D2C7B2264617465223A22323032312D31302D3235222C22636F6465223A22564953495420696E70617469656E74222C22756E74696C223A22323032312D31302D3239222C22646179223A302C226C616E65223A22566973697473227D5D2C2273756767657374696F6E73223A7B227061696E223A7B2263686F696365223A22796573222C2266616374223A227061696E206D656E74696F6E733A2032227D2C22656E7A796D6573223A7B2263686F696365223A22796573222C2266616374223A225065616B206C6970617365206F76657220697473207570706572206C696D69743A20362E3438227D7D7D');
CREATE TABLE invitations (token TEXT PRIMARY KEY, name TEXT COLLATE NOCASE, expires REAL NOT NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('design','score');
INSERT INTO "settings" VALUES('strata from','ed7439200e34a21bb63b5f53');
INSERT INTO "settings" VALUES('copied from','9eae47096fcde9babd541e4c');
INSERT INTO "settings" VALUES('title','Acute pancreatitis (synthetic)');
INSERT INTO "settings" VALUES('form','{"question": "Did the patient have acute pancreatitis?", "guidance": "Judge the episode within 14 days of the index date.", "items": [{"name": "pain", "question": "Abdominal pain consistent with pancreatitis", "guidance": "Acute, persistent and epigastric, often radiating to the back."}, {"name": "enzymes", "question": "Lipase at least 3 times the upper limit", "guidance": ""}, {"name": "imaging", "question": "Characteristic findings on imaging", "guidance": "CT, MRI or ultrasound."}], "rule": "at_least(2, pain, enzymes, imaging)"}');
CREATE TABLE sign_ins (token TEXT PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE, began REAL NOT NULL, seen REAL NOT NULL);
CREATE TABLE strata (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    position REAL NOT NULL,
    outside INTEGER NOT NULL
);
INSERT INTO "strata" VALUES(1,'all',-3.70074341541718826258e-17,0);
CREATE TABLE tasks (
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
INSERT INTO "tasks" VALUES(1,1,'first','ann',1,NULL,NULL,'{"items":{"pain":"yes","enzymes":"yes","imaging":"yes"},"evidence":[],"difficult":false,"unreviewable":false,"comment":""}','case',0,'v4ada836b92','f7aa09d8897133efa08dac9d',0.0,1.7989443490259420872e+09);
INSERT INTO "tasks" VALUES(2,2,'first','ann',1,NULL,NULL,'{"items":{"pain":"yes","enzymes":"yes","imaging":"yes"},"evidence":[],"difficult":false,"unreviewable":false,"comment":""}','case',0,'v4ada836b92','0e758a51f309d5a4b2163de0',0.0,1.79894434902633500094e+09);
INSERT INTO "tasks" VALUES(3,2,'second',NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,0.0,NULL);
INSERT INTO "tasks" VALUES(4,3,'check',NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,0.0,NULL);
INSERT INTO "tasks" VALUES(5,3,'first','ann',1,NULL,NULL,'{"items":{"pain":"yes","enzymes":"yes","imaging":"yes"},"evidence":[],"difficult":false,"unreviewable":false,"comment":""}','case',0,'v4ada836b92','7dbe6dd35d5c8f5085a3f9df',0.0,1.79894434902663278574e+09);
INSERT INTO "tasks" VALUES(6,4,'first','ann',1,NULL,NULL,'{"items":{"pain":"yes","enzymes":"yes","imaging":"yes"},"evidence":[],"difficult":false,"unreviewable":false,"comment":""}','case',0,'v4ada836b92','611d229431029dbeb98e8972',0.0,1.798944349026914835e+09);
CREATE INDEX tasks_by_chart ON tasks (chart);
CREATE INDEX tasks_by_reviewer ON tasks (reviewer, label);
CREATE TRIGGER audit_is_not_changed BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_not_cut BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tasks',6);
COMMIT;
PRAGMA application_id = 1664249202;
PRAGMA user_version = 1;
