BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'1-γ <b>kinds</b>');
INSERT INTO "studies" VALUES(2,'2-image-variant-ur');
INSERT INTO "studies" VALUES(3,'3-liblinear-solver');
INSERT INTO "studies" VALUES(4,'4-image-gamma');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MINIMIZE',1,0);
INSERT INTO "study_directions" VALUES(2,'MAXIMIZE',2,0);
INSERT INTO "study_directions" VALUES(3,'MAXIMIZE',3,0);
INSERT INTO "study_directions" VALUES(4,'MAXIMIZE',4,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'kind',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "nan", "silent"]}}');
INSERT INTO "trial_params" VALUES(2,2,'kind',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "nan", "silent"]}}');
INSERT INTO "trial_params" VALUES(3,3,'kind',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "nan", "silent"]}}');
INSERT INTO "trial_params" VALUES(4,4,'variant',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["A", "B"]}}');
INSERT INTO "trial_params" VALUES(5,4,'ur',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.05, 0.1]}}');
INSERT INTO "trial_params" VALUES(6,5,'variant',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["A", "B"]}}');
INSERT INTO "trial_params" VALUES(7,5,'ur',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.05, 0.1]}}');
INSERT INTO "trial_params" VALUES(8,6,'variant',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["A", "B"]}}');
INSERT INTO "trial_params" VALUES(9,6,'ur',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.05, 0.1]}}');
INSERT INTO "trial_params" VALUES(10,7,'variant',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["A", "B"]}}');
INSERT INTO "trial_params" VALUES(11,7,'ur',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.05, 0.1]}}');
INSERT INTO "trial_params" VALUES(12,8,'solver',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["svc_dual", "svc_primal"]}}');
INSERT INTO "trial_params" VALUES(13,9,'solver',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["svc_dual", "svc_primal"]}}');
INSERT INTO "trial_params" VALUES(14,10,'gamma',1.00412898419687213191e+00,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 1.001, "high": 1.1, "log": true}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,2,0,NULL,'INF_POS');
INSERT INTO "trial_values" VALUES(2,1,0,1.0,'FINITE');
INSERT INTO "trial_values" VALUES(3,5,0,1.02514506769825916587e-01,'FINITE');
INSERT INTO "trial_values" VALUES(4,6,0,1.02514506769825916587e-01,'FINITE');
INSERT INTO "trial_values" VALUES(5,7,0,1.02514506769825916587e-01,'FINITE');
INSERT INTO "trial_values" VALUES(6,4,0,1.02514506769825916587e-01,'FINITE');
INSERT INTO "trial_values" VALUES(7,8,0,1.0,'FINITE');
INSERT INTO "trial_values" VALUES(8,9,0,1.0,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 14:24:35.635442','2027-01-02 14:24:36.929109');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 14:24:36.916055','2027-01-02 14:24:36.916055');
INSERT INTO "trials" VALUES(3,2,1,'FAIL','2027-01-02 14:24:36.920910','2027-01-02 14:24:36.920910');
INSERT INTO "trials" VALUES(4,0,2,'COMPLETE','2027-01-02 14:24:37.203906','2027-01-02 14:24:38.740759');
INSERT INTO "trials" VALUES(5,1,2,'COMPLETE','2027-01-02 14:24:38.729532','2027-01-02 14:24:38.729532');
INSERT INTO "trials" VALUES(6,2,2,'COMPLETE','2027-01-02 14:24:38.733251','2027-01-02 14:24:38.733251');
INSERT INTO "trials" VALUES(7,3,2,'COMPLETE','2027-01-02 14:24:38.736327','2027-01-02 14:24:38.736327');
INSERT INTO "trials" VALUES(8,0,3,'COMPLETE','2027-01-02 14:24:40.012723','2027-01-02 14:24:40.012723');
INSERT INTO "trials" VALUES(9,1,3,'COMPLETE','2027-01-02 14:24:40.017197','2027-01-02 14:24:40.017197');
INSERT INTO "trials" VALUES(10,0,4,'RUNNING','2027-01-02 14:24:40.288977',NULL);
CREATE TABLE tsgd_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT tsgd_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "tsgd_alembic_version" VALUES('0002');
CREATE TABLE tsgd_discarded_studies (
	name TEXT NOT NULL, 
	CONSTRAINT pk_tsgd_discarded_studies PRIMARY KEY (name)
);
CREATE TABLE tsgd_logs (
	run_id INTEGER NOT NULL, 
	lease_token TEXT NOT NULL, 
	text TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	CONSTRAINT pk_tsgd_logs PRIMARY KEY (run_id, lease_token), 
	CONSTRAINT fk_tsgd_logs_run_id FOREIGN KEY(run_id) REFERENCES tsgd_runs (id) ON DELETE CASCADE
);
INSERT INTO "tsgd_logs" VALUES(11,'8f11c4a9f85748c093815fadd77ca135','In the model, the classes are: 0 ham, 1 spam
Fold 1 of 2: 6 rows in 0.000227 s.
Fold 2 of 2: 6 rows in 2.31e-05 s.
The final model: 12 rows in 2.18e-05 s.
','2027-01-02 14:24:39.912923');
INSERT INTO "tsgd_logs" VALUES(12,'d66c275fdad5407aafef5e5985ba4379','In the model, the classes are: 0 ham, 1 spam
Fold 1 of 2: 6 rows in 5.62e-05 s.
Fold 2 of 2: 6 rows in 1.66e-05 s.
The final model: 12 rows in 1.52e-05 s.
','2027-01-02 14:24:39.939630');
CREATE TABLE tsgd_models (
	name TEXT NOT NULL, 
	schema TEXT NOT NULL, 
	CONSTRAINT pk_tsgd_models PRIMARY KEY (name)
);
INSERT INTO "tsgd_models" VALUES('dropper','{"name":"dropper","parameters":{"share":{"type":"number","default":0.5,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}');
CREATE TABLE tsgd_records (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	metrics JSON NOT NULL, 
	CONSTRAINT pk_tsgd_records PRIMARY KEY (run_id, position), 
	CONSTRAINT fk_tsgd_records_run_id FOREIGN KEY(run_id) REFERENCES tsgd_runs (id) ON DELETE CASCADE
);
INSERT INTO "tsgd_records" VALUES(1,0,'{"loss": 1.0}');
INSERT INTO "tsgd_records" VALUES(2,0,'{"loss": 1.0}');
INSERT INTO "tsgd_records" VALUES(2,1,'{"loss": null}');
INSERT INTO "tsgd_records" VALUES(4,0,'{"loss": 1.0}');
INSERT INTO "tsgd_records" VALUES(5,0,'{"loss": 1.0}');
INSERT INTO "tsgd_records" VALUES(5,1,'{"loss": null}');
INSERT INTO "tsgd_records" VALUES(7,0,'{"epoch": 1, "step": 10, "train_loss": 2.319392132759094, "train_accuracy": 0.1, "test_loss": 2.3044020700731407, "test_accuracy": 0.10251450676982592}');
INSERT INTO "tsgd_records" VALUES(7,1,'{"epoch": 2, "step": 20, "train_loss": 2.304027819633484, "train_accuracy": 0.1, "test_loss": 2.2981471466603085, "test_accuracy": 0.10251450676982592}');
INSERT INTO "tsgd_records" VALUES(8,0,'{"epoch": 1, "step": 10, "train_loss": 2.320245361328125, "train_accuracy": 0.1, "test_loss": 2.3056666597406914, "test_accuracy": 0.10251450676982592}');
INSERT INTO "tsgd_records" VALUES(8,1,'{"epoch": 2, "step": 20, "train_loss": 2.30539927482605, "train_accuracy": 0.1, "test_loss": 2.299398489570249, "test_accuracy": 0.10251450676982592}');
INSERT INTO "tsgd_records" VALUES(9,0,'{"epoch": 1, "step": 10, "train_loss": 2.3251319408416746, "train_accuracy": 0.1, "test_loss": 2.3148272111291353, "test_accuracy": 0.10251450676982592}');
INSERT INTO "tsgd_records" VALUES(9,1,'{"epoch": 2, "step": 20, "train_loss": 2.316270852088928, "train_accuracy": 0.1, "test_loss": 2.311011581402452, "test_accuracy": 0.10251450676982592}');
INSERT INTO "tsgd_records" VALUES(10,0,'{"epoch": 1, "step": 10, "train_loss": 2.3255715370178223, "train_accuracy": 0.1, "test_loss": 2.3155792128417203, "test_accuracy": 0.10251450676982592}');
INSERT INTO "tsgd_records" VALUES(10,1,'{"epoch": 2, "step": 20, "train_loss": 2.3170766115188597, "train_accuracy": 0.1, "test_loss": 2.3117450727023745, "test_accuracy": 0.10251450676982592}');
INSERT INTO "tsgd_records" VALUES(11,0,'{"cv_accuracy": 1.0, "train_accuracy": 1.0, "fit_seconds": 2.18419999997721e-05, "hit_limit": 0}');
INSERT INTO "tsgd_records" VALUES(12,0,'{"cv_accuracy": 1.0, "train_accuracy": 1.0, "fit_seconds": 1.5242000000359468e-05, "hit_limit": 0}');
CREATE TABLE tsgd_runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	sweep_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	seed INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	value DOUBLE, 
	other_value DOUBLE, 
	error TEXT, 
	test_value DOUBLE, 
	fingerprint TEXT NOT NULL, 
	provenance TEXT, 
	reused BOOLEAN NOT NULL, 
	has_weights BOOLEAN NOT NULL, 
	device_share DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	lease_token TEXT, 
	lease_expires DATETIME, 
	sequence INTEGER NOT NULL, 
	worker_id TEXT, 
	worker_name TEXT, 
	records INTEGER NOT NULL, 
	progress DOUBLE NOT NULL, 
	seconds DOUBLE NOT NULL, 
	details JSON NOT NULL, 
	checkpoints TEXT NOT NULL, 
	started_at DATETIME, 
	reported_at DATETIME, 
	finished_at DATETIME, 
	CONSTRAINT fk_tsgd_runs_sweep_id FOREIGN KEY(sweep_id) REFERENCES tsgd_sweeps (id) ON DELETE CASCADE, 
	CONSTRAINT fk_tsgd_runs_trial_id FOREIGN KEY(trial_id) REFERENCES tsgd_trials (id) ON DELETE CASCADE, 
	CONSTRAINT uq_tsgd_runs_lease_token UNIQUE (lease_token), 
	CONSTRAINT uq_tsgd_runs_trial_id_seed UNIQUE (trial_id, seed)
);
INSERT INTO "tsgd_runs" VALUES(1,1,1,1,'complete',1.0,1.0,NULL,NULL,'39707aab38a6092377b03aaaf6434f61-1',NULL,0,0,1.0,1,0,'3e1a0b1808b545b182ac1abdbb385bef','2027-01-02 14:25:36.696845',2,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',1,1.0,1.32948115400156474663e+00,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 14:24:35.367360','2027-01-02 14:24:36.696845','2027-01-02 14:24:36.696845');
INSERT INTO "tsgd_runs" VALUES(2,1,2,1,'diverged',NULL,NULL,'loss is not finite',NULL,'bbb0eb30dba0a70bc0a131c0ffa9f034-1',NULL,0,0,1.0,1,0,'97d3b6d5e2ce486e8376cb60a5658943','2027-01-02 14:25:36.721104',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',2,0.0,1.37068010005280370433e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 14:24:36.707391','2027-01-02 14:24:36.721104','2027-01-02 14:24:36.721104');
INSERT INTO "tsgd_runs" VALUES(3,1,3,1,'failed',NULL,NULL,'The workload never reported the metric loss. It reported: nothing.',NULL,'dc5520a23881dca609fb2116d71d78bf-1',NULL,0,0,1.0,1,0,'84409530c9534f29b348bc0a6761207c','2027-01-02 14:25:36.738079',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',0,0.0,8.51486400008411199735e-03,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 14:24:36.729560','2027-01-02 14:24:36.738079','2027-01-02 14:24:36.738079');
INSERT INTO "tsgd_runs" VALUES(4,1,1,2,'complete',1.0,1.0,NULL,NULL,'39707aab38a6092377b03aaaf6434f61-2',NULL,0,0,1.0,1,0,'9e5cf88b7ae748ddbec92c1999bd4cd7','2027-01-02 14:25:36.752999',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',1,1.0,7.70233500192430819292e-03,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 14:24:36.745293','2027-01-02 14:24:36.752999','2027-01-02 14:24:36.752999');
INSERT INTO "tsgd_runs" VALUES(5,1,2,2,'diverged',NULL,NULL,'loss is not finite',NULL,'bbb0eb30dba0a70bc0a131c0ffa9f034-2',NULL,0,0,1.0,1,0,'f21884f9dd3342139fc62c31f4e6740c','2027-01-02 14:25:36.767439',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',2,0.0,8.23199299883609590666e-03,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 14:24:36.759202','2027-01-02 14:24:36.767439','2027-01-02 14:24:36.767439');
INSERT INTO "tsgd_runs" VALUES(6,1,3,2,'failed',NULL,NULL,'The workload never reported the metric loss. It reported: nothing.',NULL,'dc5520a23881dca609fb2116d71d78bf-2',NULL,0,0,1.0,1,0,'8a6aba1b5db9488b9a2d580c645e8c3f','2027-01-02 14:25:36.785690',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',0,0.0,7.26921300196647652419e-03,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 14:24:36.778416','2027-01-02 14:24:36.785690','2027-01-02 14:24:36.785690');
INSERT INTO "tsgd_runs" VALUES(7,2,4,1,'complete',1.02514506769825916587e-01,1.02514506769825916587e-01,NULL,NULL,'5a1bb88ee819103a5840719d14247503-1','["3b7b320c9cd3", null, "bf16"]',0,0,1.0,1,0,'c0a22b2b4e4243c2ac97ca352ae7133b','2027-01-02 14:25:38.503356',2,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',2,1.0,1.45430214699913262776e+00,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "3b7b320c9cd3", "precision": "bf16", "path": "eager"}','[]','2027-01-02 14:24:37.049052','2027-01-02 14:24:38.503356','2027-01-02 14:24:38.503356');
INSERT INTO "tsgd_runs" VALUES(8,2,5,1,'complete',1.02514506769825916587e-01,1.02514506769825916587e-01,NULL,NULL,'40d372255a3d587488c2f4980977f891-1','["3b7b320c9cd3", null, "bf16"]',0,0,1.0,1,0,'f9695d3841f3455da6928c73b8ebeb83','2027-01-02 14:25:38.532382',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',2,1.0,2.29500950011629623048e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "3b7b320c9cd3", "precision": "bf16", "path": "eager"}','[]','2027-01-02 14:24:38.509429','2027-01-02 14:24:38.532382','2027-01-02 14:24:38.532382');
INSERT INTO "tsgd_runs" VALUES(9,2,6,1,'complete',1.02514506769825916587e-01,1.02514506769825916587e-01,NULL,NULL,'5577ece98bec9631477df7810885c3e9-1','["3b7b320c9cd3", null, "bf16"]',0,0,1.0,1,0,'f42f0a67727a4b808966be471664a8c4','2027-01-02 14:25:38.563741',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',2,1.0,0.0247399740016493,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "3b7b320c9cd3", "precision": "bf16", "path": "eager"}','[]','2027-01-02 14:24:38.538997','2027-01-02 14:24:38.563741','2027-01-02 14:24:38.563741');
INSERT INTO "tsgd_runs" VALUES(10,2,7,1,'complete',1.02514506769825916587e-01,1.02514506769825916587e-01,NULL,NULL,'8c575ba1d8fe16b0291e65a73bb0adc9-1','["3b7b320c9cd3", null, "bf16"]',0,0,1.0,1,0,'a7137fe019094c7b90b7a0e423b46d79','2027-01-02 14:25:38.593835',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',2,1.0,2.31349450000207859656e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "3b7b320c9cd3", "precision": "bf16", "path": "eager"}','[]','2027-01-02 14:24:38.570697','2027-01-02 14:24:38.593835','2027-01-02 14:24:38.593835');
INSERT INTO "tsgd_runs" VALUES(11,3,8,1,'complete',1.0,1.0,NULL,NULL,'7fd66993b79ef8c5e26dc2d074793250-1',NULL,0,1,1.0,1,0,'8f11c4a9f85748c093815fadd77ca135','2027-01-02 14:25:39.912923',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',1,1.0,2.89353520026006741372e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "weights": "stored"}','[]','2027-01-02 14:24:39.875990','2027-01-02 14:24:39.912923','2027-01-02 14:24:39.912923');
INSERT INTO "tsgd_runs" VALUES(12,3,9,1,'complete',1.0,1.0,NULL,NULL,'4fee48c992a0a445c61e8771f285b10f-1',NULL,0,1,1.0,1,0,'d66c275fdad5407aafef5e5985ba4379','2027-01-02 14:25:39.939630',1,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',1,1.0,1.36574890010918020832e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "weights": "stored"}','[]','2027-01-02 14:24:39.921466','2027-01-02 14:24:39.939630','2027-01-02 14:24:39.939630');
INSERT INTO "tsgd_runs" VALUES(13,4,10,1,'queued',NULL,NULL,NULL,NULL,'f80b9bcae9efa97d85cfcb4a390bbff5-1',NULL,0,0,1.0,0,0,'72a2265ef9f840888ab045c12fd6c58f','2027-01-02 14:25:40.424542',2,'b3e309d7b9174f2b96dfcaaada955aec','host:7182',0,5.74712643678160911564e-04,1.98527389999872294623e-01,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "3b7b320c9cd3", "precision": "bf16", "path": "eager"}','[{"digest":"2e46f035e38b6ad789a79cf4b76876e33549654142a155ff786997b3e18c2098","records":0}]','2027-01-02 14:24:40.215586','2027-01-02 14:24:40.424542',NULL);
CREATE TABLE tsgd_store (
	id TEXT NOT NULL, 
	CONSTRAINT pk_tsgd_store PRIMARY KEY (id)
);
INSERT INTO "tsgd_store" VALUES('0266ae30a025de09');
CREATE TABLE tsgd_sweeps (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	state TEXT NOT NULL, 
	workload TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	paper TEXT, 
	awaits_data TEXT, 
	priority INTEGER NOT NULL, 
	prunes BOOLEAN NOT NULL, 
	device_seconds DOUBLE NOT NULL, 
	note TEXT, 
	claimed_at DATETIME, 
	unsampled INTEGER NOT NULL, 
	left_out INTEGER NOT NULL, 
	left_out_reason TEXT, 
	error TEXT, 
	revision INTEGER NOT NULL, 
	state_changes INTEGER NOT NULL, 
	generation INTEGER NOT NULL, 
	idempotency_key TEXT, 
	request_digest TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	CONSTRAINT uq_tsgd_sweeps_idempotency_key UNIQUE (idempotency_key)
);
INSERT INTO "tsgd_sweeps" VALUES(1,'finished','trouble','{"name":"γ <b>kinds</b>","description":"","workload":{"name":"trouble","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"kind":{"type":"string","default":null,"required":true,"nullable":false,"choices":["none","raise","exit","segfault","hang","nan","odd","silent","object"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"child":{"type":"boolean","default":false,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}},"method":"grid","trials":null,"seeds":[1,2],"fixed":{},"swept":{"kind":["none","nan","silent"]},"baseline":{},"variants":{},"paper":null,"metric":{"name":"loss","goal":"minimize","summary":"last"},"tolerance":null,"pruner":null,"priority":0,"max_hours":null,"reuse":true,"keep_weights":false,"sampler_seed":1903181336,"layout":[],"datasets":{},"models":{}}',NULL,NULL,0,0,1.37490636000490384915e+00,NULL,'2027-01-02 14:24:36.778416',0,0,NULL,NULL,14,13,0,'5d46f1eb3654461787d76b767b859481','5282fd583a77b3695be25a19cc5d9f9725a44f6e302cbcf4a938c8a9d404388b','2027-01-02 14:24:35.096544','2027-01-02 14:24:36.934783');
INSERT INTO "tsgd_sweeps" VALUES(2,'finished','image','{"name":"image-variant-ur","description":"","workload":{"name":"image","metric":"test_accuracy","goal":"maximize","search_metric":"val_accuracy","metrics":["test_accuracy","train_accuracy","train_loss","test_loss","val_accuracy","val_loss"],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"dataset":{"type":"string","default":"cifar10","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":true,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"model":{"type":"string","default":"resnet18","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":"Or fcnn, torchvision''s name, or a plugin''s"},"epochs":{"type":"integer","default":200,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":100000.0},"log_origin":0.0,"description":""},"batch_size":{"type":"integer","default":128,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":65536.0},"log_origin":0.0,"description":""},"train_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Images trained on. Default: all"},"val_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Training images held out. Default: a tenth if the metric needs them"},"augment":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","none","crop","crop_flip"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":"auto is crop_flip for CIFAR, and none otherwise"},"record_every":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Steps between records. Default: an epoch"},"optimizer":{"type":"string","default":"tsgd","required":false,"nullable":false,"choices":["tsgd","tadam","sgd","sgdm","nsgd","qhm","adam","amsgrad","adagrad","adabound"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"gamma":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":1.0,"description":"Momentum''s weight at step t is 1/γ^t"},"transition":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run at which that weight is 0.01"},"ur":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s upper rate, at the first step"},"lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s lower rate, at the last step"},"learning_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"Other optimizers'' rate"},"step_lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which that rate is divided by 10"},"switch":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which SGDM turns into plain SGD"},"momentum":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"dampening":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":""},"nu":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"QHM''s weight on its momentum"},"beta1":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"beta2":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":""},"bias_correction":{"type":"boolean","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"final_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Where AdaBound''s bounds meet"},"weight_decay":{"type":"number","default":0.0005,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":""},"precision":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","fp32","bf16","fp16"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"width":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":512.0},"log_origin":0.0,"description":"ResNet18''s first stage; the FCNN''s layers are 8×. Default: 64"},"input_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":1024.0},"log_origin":0.0,"description":"The side that a torchvision model''s images are scaled to. Default: as they are, or the least that it takes"}}},"method":"one_at_a_time","trials":null,"seeds":[1],"fixed":{"dataset":"digits","model":"fcnn","width":1,"epochs":2},"swept":{"variant":["A","B"],"ur":[0.05,0.1]},"baseline":{"ur":0.1},"variants":{"A":{},"B":{"momentum":0.5}},"paper":null,"metric":{"name":"test_accuracy","goal":"maximize","summary":"last"},"tolerance":null,"pruner":null,"priority":0,"max_hours":null,"reuse":true,"keep_weights":false,"sampler_seed":218712929,"layout":[],"datasets":{"digits":{"name":"digits","train":1280,"test":517,"shape":[8,8,1],"classes":10,"named_classes":false,"split_made":false,"digest":null}},"models":{}}',NULL,NULL,0,0,1.52512716100196588087e+00,NULL,'2027-01-02 14:24:38.570697',0,0,NULL,NULL,10,9,0,'f2f9a41f7f314fd086688e319ffe24c6','7abbe8d48d4182721c31a32503c92ff76ecd21ec5aa2e48aed2e2ef83f3e59a1','2027-01-02 14:24:37.007714','2027-01-02 14:24:38.744720');
INSERT INTO "tsgd_sweeps" VALUES(3,'finished','liblinear','{"name":"liblinear-solver","description":"","workload":{"name":"liblinear","metric":"cv_accuracy","goal":"maximize","search_metric":null,"metrics":["cv_accuracy","train_accuracy","fit_seconds"],"version":null,"curves":false,"diverged_as":"diverged","parameters":{"dataset":{"type":"string","default":"digits","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":true,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"c":{"type":"number","default":1.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"The cost of an error"},"nu":{"type":"number","default":0.5,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"A bound on the share of errors"},"svr_epsilon":{"type":"number","default":0.1,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"The error that regression ignores"},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"The tolerance. Default: the solver''s"},"folds":{"type":"integer","default":5,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":2.0,"maximum":1000.0},"log_origin":0.0,"description":""},"solver":{"type":"string","default":"svc_dual","required":false,"nullable":false,"choices":["logistic_primal","svc_dual","svc_primal","hinge_svc_dual","crammer_singer","l1_svc","l1_logistic","logistic_dual","svr_primal","svr_dual","absolute_svr_dual","one_class"],"aliases":{"0":"logistic_primal","1":"svc_dual","11":"svr_primal","12":"svr_dual","13":"absolute_svr_dual","2":"svc_primal","21":"one_class","3":"hinge_svc_dual","4":"crammer_singer","5":"l1_svc","6":"l1_logistic","7":"logistic_dual","l1r_l2loss_svc":"l1_svc","l1r_lr":"l1_logistic","l2r_l1loss_svc_dual":"hinge_svc_dual","l2r_l1loss_svr_dual":"absolute_svr_dual","l2r_l2loss_svc":"svc_primal","l2r_l2loss_svc_dual":"svc_dual","l2r_l2loss_svr":"svr_primal","l2r_l2loss_svr_dual":"svr_dual","l2r_lr":"logistic_primal","l2r_lr_dual":"logistic_dual","mcsvm_cs":"crammer_singer","oneclass_svm":"one_class"},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"bias":{"type":"number","default":-1.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":"A constant feature, unless it is negative"}}},"method":"grid","trials":null,"seeds":[1],"fixed":{"dataset":"mail","folds":2},"swept":{"solver":["svc_dual","svc_primal"]},"baseline":{},"variants":{},"paper":null,"metric":{"name":"cv_accuracy","goal":"maximize","summary":"last"},"tolerance":null,"pruner":null,"priority":0,"max_hours":null,"reuse":true,"keep_weights":true,"sampler_seed":1504555952,"layout":[],"datasets":{"mail":{"name":"mail","train":10,"test":2,"shape":[14],"classes":2,"named_classes":true,"split_made":true,"digest":"38d86d87bdc491e61b66402f7c2b1b18ca9fec13b82f1ac65b1d76b383a2fed9"}},"models":{}}',NULL,NULL,0,0,4.25928410036924762205e-02,NULL,'2027-01-02 14:24:39.921466',0,0,NULL,NULL,5,5,0,'e73dcd7d0c3f4d0db4e85a0e54589100','e53d1c94448e4417536b9f98dcc7a1a190f8ee938da0f0bb3498fc98879ae226','2027-01-02 14:24:39.655641','2027-01-02 14:24:40.023061');
INSERT INTO "tsgd_sweeps" VALUES(4,'running','image','{"name":"image-gamma","description":"","workload":{"name":"image","metric":"test_accuracy","goal":"maximize","search_metric":"val_accuracy","metrics":["test_accuracy","train_accuracy","train_loss","test_loss","val_accuracy","val_loss"],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"dataset":{"type":"string","default":"cifar10","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":true,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"model":{"type":"string","default":"resnet18","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":"Or fcnn, torchvision''s name, or a plugin''s"},"epochs":{"type":"integer","default":200,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":100000.0},"log_origin":0.0,"description":""},"batch_size":{"type":"integer","default":128,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":65536.0},"log_origin":0.0,"description":""},"train_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Images trained on. Default: all"},"val_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Training images held out. Default: a tenth if the metric needs them"},"augment":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","none","crop","crop_flip"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":"auto is crop_flip for CIFAR, and none otherwise"},"record_every":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Steps between records. Default: an epoch"},"optimizer":{"type":"string","default":"tsgd","required":false,"nullable":false,"choices":["tsgd","tadam","sgd","sgdm","nsgd","qhm","adam","amsgrad","adagrad","adabound"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"gamma":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":1.0,"description":"Momentum''s weight at step t is 1/γ^t"},"transition":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run at which that weight is 0.01"},"ur":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s upper rate, at the first step"},"lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s lower rate, at the last step"},"learning_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"Other optimizers'' rate"},"step_lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which that rate is divided by 10"},"switch":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which SGDM turns into plain SGD"},"momentum":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"dampening":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":""},"nu":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"QHM''s weight on its momentum"},"beta1":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"beta2":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":""},"bias_correction":{"type":"boolean","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"final_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Where AdaBound''s bounds meet"},"weight_decay":{"type":"number","default":0.0005,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":""},"precision":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","fp32","bf16","fp16"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"width":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":512.0},"log_origin":0.0,"description":"ResNet18''s first stage; the FCNN''s layers are 8×. Default: 64"},"input_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":1024.0},"log_origin":0.0,"description":"The side that a torchvision model''s images are scaled to. Default: as they are, or the least that it takes"},"share":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}},"method":"tpe","trials":2,"seeds":[1],"fixed":{"dataset":"tiny","model":"dropper","share":0.25,"epochs":60,"batch_size":1},"swept":{"gamma":{"min":1.001,"max":1.1,"log":true}},"baseline":{},"variants":{},"paper":null,"metric":{"name":"val_accuracy","goal":"maximize","summary":"last"},"tolerance":null,"pruner":{"name":"median","after":null},"priority":0,"max_hours":null,"reuse":true,"keep_weights":false,"sampler_seed":1,"layout":[],"datasets":{"tiny":{"name":"tiny","train":32,"test":8,"shape":[4,4,1],"classes":2,"named_classes":false,"split_made":true,"digest":"7eb943d1255e183cc54678b8f0ad91cc9a1128ec5662773ad817d4c2499ebe04"}},"models":{"dropper":{"name":"dropper","parameters":{"share":{"type":"number","default":0.5,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}}}',NULL,NULL,0,1,1.98527389999872294623e-01,NULL,'2027-01-02 14:24:40.215586',1,0,NULL,NULL,4,3,0,'9bda141ca1b04dd69bd0002f107f21ac','13918865976586e9f721fd05d90a974797b76e32bb9bb95a757a548902ff9ab1','2027-01-02 14:24:40.075666',NULL);
CREATE TABLE tsgd_trials (
	id INTEGER NOT NULL, 
	sweep_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	point JSON NOT NULL, 
	params JSON NOT NULL, 
	state TEXT NOT NULL, 
	value DOUBLE, 
	untold BOOLEAN NOT NULL, 
	CONSTRAINT pk_tsgd_trials PRIMARY KEY (id), 
	CONSTRAINT fk_tsgd_trials_sweep_id FOREIGN KEY(sweep_id) REFERENCES tsgd_sweeps (id) ON DELETE CASCADE, 
	CONSTRAINT uq_tsgd_trials_sweep_id_number UNIQUE (sweep_id, number)
);
INSERT INTO "tsgd_trials" VALUES(1,1,0,'{"kind": "none"}','{"kind": "none", "child": false}','complete',1.0,0);
INSERT INTO "tsgd_trials" VALUES(2,1,1,'{"kind": "nan"}','{"kind": "nan", "child": false}','diverged',NULL,0);
INSERT INTO "tsgd_trials" VALUES(3,1,2,'{"kind": "silent"}','{"kind": "silent", "child": false}','failed',NULL,0);
INSERT INTO "tsgd_trials" VALUES(4,2,0,'{"variant": "A", "ur": 0.1}','{"variant": "A", "dataset": "digits", "model": "fcnn", "width": 1, "epochs": 2, "batch_size": 128, "train_size": 1280, "val_size": 0, "augment": "none", "record_every": null, "optimizer": "tsgd", "gamma": 1.847849797422291, "transition": 0.375, "ur": 0.1, "lr": 0.005, "momentum": 0.9, "dampening": 0.0, "weight_decay": 0.0005, "precision": "auto", "steps": 20}','complete',1.02514506769825916587e-01,0);
INSERT INTO "tsgd_trials" VALUES(5,2,1,'{"variant": "B", "ur": 0.1}','{"variant": "B", "dataset": "digits", "model": "fcnn", "width": 1, "epochs": 2, "batch_size": 128, "train_size": 1280, "val_size": 0, "augment": "none", "record_every": null, "optimizer": "tsgd", "gamma": 1.847849797422291, "transition": 0.375, "ur": 0.1, "lr": 0.005, "momentum": 0.5, "dampening": 0.0, "weight_decay": 0.0005, "precision": "auto", "steps": 20}','complete',1.02514506769825916587e-01,0);
INSERT INTO "tsgd_trials" VALUES(6,2,2,'{"variant": "A", "ur": 0.05}','{"variant": "A", "dataset": "digits", "model": "fcnn", "width": 1, "epochs": 2, "batch_size": 128, "train_size": 1280, "val_size": 0, "augment": "none", "record_every": null, "optimizer": "tsgd", "gamma": 1.847849797422291, "transition": 0.375, "ur": 0.05, "lr": 0.005, "momentum": 0.9, "dampening": 0.0, "weight_decay": 0.0005, "precision": "auto", "steps": 20}','complete',1.02514506769825916587e-01,0);
INSERT INTO "tsgd_trials" VALUES(7,2,3,'{"variant": "B", "ur": 0.05}','{"variant": "B", "dataset": "digits", "model": "fcnn", "width": 1, "epochs": 2, "batch_size": 128, "train_size": 1280, "val_size": 0, "augment": "none", "record_every": null, "optimizer": "tsgd", "gamma": 1.847849797422291, "transition": 0.375, "ur": 0.05, "lr": 0.005, "momentum": 0.5, "dampening": 0.0, "weight_decay": 0.0005, "precision": "auto", "steps": 20}','complete',1.02514506769825916587e-01,0);
INSERT INTO "tsgd_trials" VALUES(8,3,0,'{"solver": "svc_dual"}','{"dataset": "mail", "c": 1.0, "nu": 0.5, "svr_epsilon": 0.1, "eps": 0.1, "folds": 2, "solver": "svc_dual", "bias": -1.0}','complete',1.0,0);
INSERT INTO "tsgd_trials" VALUES(9,3,1,'{"solver": "svc_primal"}','{"dataset": "mail", "c": 1.0, "nu": 0.5, "svr_epsilon": 0.1, "eps": 0.01, "folds": 2, "solver": "svc_primal", "bias": -1.0}','complete',1.0,0);
INSERT INTO "tsgd_trials" VALUES(10,4,0,'{"gamma": 1.0041289841968721}','{"dataset": "tiny", "model": "dropper", "share": 0.25, "epochs": 60, "batch_size": 1, "train_size": 29, "val_size": 3, "augment": "none", "record_every": null, "optimizer": "tsgd", "gamma": 1.0041289841968721, "transition": 0.6423153105928052, "ur": 0.1, "lr": 0.005, "momentum": 0.9, "dampening": 0.0, "weight_decay": 0.0005, "precision": "auto", "steps": 1740}','running',NULL,0);
CREATE TABLE tsgd_workers (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	device TEXT NOT NULL, 
	slots INTEGER NOT NULL, 
	note TEXT NOT NULL, 
	workloads JSON NOT NULL, 
	versions JSON NOT NULL, 
	precision TEXT NOT NULL, 
	first_seen DATETIME NOT NULL, 
	last_seen DATETIME NOT NULL, 
	CONSTRAINT pk_tsgd_workers PRIMARY KEY (id)
);
CREATE TABLE tsgd_workloads (
	name TEXT NOT NULL, 
	schema TEXT NOT NULL, 
	CONSTRAINT pk_tsgd_workloads PRIMARY KEY (name)
);
INSERT INTO "tsgd_workloads" VALUES('bowl','{"name":"bowl","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"x":{"type":"number","default":0.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"label":{"type":"string","default":"","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"epochs":{"type":"integer","default":3,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"journal":{"type":"string","default":"","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('counter','{"name":"counter","metric":"total","goal":"maximize","search_metric":null,"metrics":[],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"x":{"type":"integer","default":1,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"epochs":{"type":"integer","default":20,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"pause":{"type":"number","default":0.1,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"ballast":{"type":"integer","default":0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"flag":{"type":"string","default":"","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('gated','{"name":"gated","metric":"test_accuracy","goal":"maximize","search_metric":null,"metrics":[],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"gate":{"type":"string","default":null,"required":true,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"x":{"type":"number","default":1.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"epochs":{"type":"integer","default":9,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('greedy','{"name":"greedy","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"claim":{"type":"string","default":null,"required":true,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"fits":{"type":"boolean","default":true,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('image','{"name":"image","metric":"test_accuracy","goal":"maximize","search_metric":"val_accuracy","metrics":["test_accuracy","train_accuracy","train_loss","test_loss","val_accuracy","val_loss"],"version":"3b7b320c9cd3","curves":true,"diverged_as":"diverged","parameters":{"dataset":{"type":"string","default":"cifar10","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":true,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"model":{"type":"string","default":"resnet18","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":"Or fcnn, torchvision''s name, or a plugin''s"},"epochs":{"type":"integer","default":200,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":100000.0},"log_origin":0.0,"description":""},"batch_size":{"type":"integer","default":128,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":65536.0},"log_origin":0.0,"description":""},"train_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Images trained on. Default: all"},"val_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Training images held out. Default: a tenth if the metric needs them"},"augment":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","none","crop","crop_flip"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":"auto is crop_flip for CIFAR, and none otherwise"},"record_every":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Steps between records. Default: an epoch"},"optimizer":{"type":"string","default":"tsgd","required":false,"nullable":false,"choices":["tsgd","tadam","sgd","sgdm","nsgd","qhm","adam","amsgrad","adagrad","adabound"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"gamma":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0},"log_origin":1.0,"description":"Momentum''s weight at step t is 1/γ^t"},"transition":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run at which that weight is 0.01"},"ur":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s upper rate, at the first step"},"lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s lower rate, at the last step"},"learning_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"Other optimizers'' rate"},"step_lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which that rate is divided by 10"},"switch":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which SGDM turns into plain SGD"},"momentum":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"dampening":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":""},"nu":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"QHM''s weight on its momentum"},"beta1":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"beta2":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":""},"bias_correction":{"type":"boolean","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"final_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Where AdaBound''s bounds meet"},"weight_decay":{"type":"number","default":0.0005,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":""},"precision":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","fp32","bf16","fp16"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"width":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":512.0},"log_origin":0.0,"description":"ResNet18''s first stage; the FCNN''s layers are 8×. Default: 64"},"input_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":1024.0},"log_origin":0.0,"description":"The side that a torchvision model''s images are scaled to. Default: as they are, or the least that it takes"}}}');
INSERT INTO "tsgd_workloads" VALUES('liblinear','{"name":"liblinear","metric":"cv_accuracy","goal":"maximize","search_metric":null,"metrics":[],"version":null,"curves":false,"diverged_as":"diverged","parameters":{"dataset":{"type":"string","default":"digits","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":true,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"c":{"type":"number","default":1.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"The cost of an error"},"nu":{"type":"number","default":0.5,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"A bound on the share of errors"},"svr_epsilon":{"type":"number","default":0.1,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"The error that regression ignores"},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"The tolerance. Default: the solver''s"},"folds":{"type":"integer","default":5,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":2.0,"maximum":1000.0},"log_origin":0.0,"description":""},"solver":{"type":"string","default":"svc_dual","required":false,"nullable":false,"choices":["logistic_primal","svc_dual","svc_primal","hinge_svc_dual","crammer_singer","l1_svc","l1_logistic","logistic_dual","svr_primal","svr_dual","absolute_svr_dual","one_class"],"aliases":{"0":"logistic_primal","1":"svc_dual","11":"svr_primal","12":"svr_dual","13":"absolute_svr_dual","2":"svc_primal","21":"one_class","3":"hinge_svc_dual","4":"crammer_singer","5":"l1_svc","6":"l1_logistic","7":"logistic_dual","l1r_l2loss_svc":"l1_svc","l1r_lr":"l1_logistic","l2r_l1loss_svc_dual":"hinge_svc_dual","l2r_l1loss_svr_dual":"absolute_svr_dual","l2r_l2loss_svc":"svc_primal","l2r_l2loss_svc_dual":"svc_dual","l2r_l2loss_svr":"svr_primal","l2r_l2loss_svr_dual":"svr_dual","l2r_lr":"logistic_primal","l2r_lr_dual":"logistic_dual","mcsvm_cs":"crammer_singer","oneclass_svm":"one_class"},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"bias":{"type":"number","default":-1.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":"A constant feature, unless it is negative"}}}');
INSERT INTO "tsgd_workloads" VALUES('libsvm','{"name":"libsvm","metric":"cv_accuracy","goal":"maximize","search_metric":null,"metrics":[],"version":null,"curves":false,"diverged_as":"diverged","parameters":{"dataset":{"type":"string","default":"digits","required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":true,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"c":{"type":"number","default":1.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"The cost of an error"},"nu":{"type":"number","default":0.5,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"A bound on the share of errors"},"svr_epsilon":{"type":"number","default":0.1,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"The error that regression ignores"},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"The tolerance. Default: the solver''s"},"folds":{"type":"integer","default":5,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":2.0,"maximum":1000.0},"log_origin":0.0,"description":""},"svm_type":{"type":"string","default":"c_svc","required":false,"nullable":false,"choices":["c_svc","nu_svc","one_class","epsilon_svr","nu_svr"],"aliases":{"0":"c_svc","1":"nu_svc","2":"one_class","3":"epsilon_svr","4":"nu_svr","c-svc":"c_svc","epsilon-svr":"epsilon_svr","nu-svc":"nu_svc","nu-svr":"nu_svr","one-class":"one_class"},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"kernel":{"type":"string","default":"rbf","required":false,"nullable":false,"choices":["linear","polynomial","rbf","sigmoid","precomputed"],"aliases":{"0":"linear","1":"polynomial","2":"rbf","3":"sigmoid","4":"precomputed","line":"linear","poly":"polynomial","prec":"precomputed","rbf":"rbf","sigm":"sigmoid"},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"kernel_gamma":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"Default: 1 / features"},"degree":{"type":"integer","default":3,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{"minimum":1.0,"maximum":100.0},"log_origin":0.0,"description":""},"coef0":{"type":"number","default":0.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('trouble','{"name":"trouble","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"kind":{"type":"string","default":null,"required":true,"nullable":false,"choices":["none","raise","exit","segfault","hang","nan","odd","silent","object"],"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"child":{"type":"boolean","default":false,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('wave','{"name":"wave","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"curves":true,"diverged_as":"diverged","parameters":{"x":{"type":"number","default":0.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""},"y":{"type":"number","default":0.0,"required":false,"nullable":false,"choices":null,"aliases":{},"is_dataset":false,"bounds":{},"log_origin":0.0,"description":""}}}');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE INDEX ix_tsgd_sweeps_paper ON tsgd_sweeps (paper);
CREATE INDEX ix_tsgd_sweeps_state ON tsgd_sweeps (state);
CREATE INDEX ix_tsgd_trials_sweep_id_state_value ON tsgd_trials (sweep_id, state, value);
CREATE INDEX ix_tsgd_trials_untold_sweep_id_number ON tsgd_trials (untold, sweep_id, number);
CREATE INDEX ix_tsgd_runs_fingerprint ON tsgd_runs (fingerprint);
CREATE INDEX ix_tsgd_runs_state_lease_expires ON tsgd_runs (state, lease_expires);
CREATE INDEX ix_tsgd_runs_sweep_id_state_id ON tsgd_runs (sweep_id, state, id);
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tsgd_sweeps',4);
INSERT INTO "sqlite_sequence" VALUES('tsgd_runs',13);
COMMIT;
