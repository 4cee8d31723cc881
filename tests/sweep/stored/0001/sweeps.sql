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
INSERT INTO "studies" VALUES(3,'3-image-gamma');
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
INSERT INTO "trial_params" VALUES(12,8,'gamma',1.00412898419687213191e+00,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 1.001, "high": 1.1, "log": true}}');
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
INSERT INTO "trial_values" VALUES(4,4,0,1.02514506769825916587e-01,'FINITE');
INSERT INTO "trial_values" VALUES(5,7,0,1.02514506769825916587e-01,'FINITE');
INSERT INTO "trial_values" VALUES(6,6,0,1.02514506769825916587e-01,'FINITE');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 11:24:07.708460','2027-01-02 11:24:08.751803');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 11:24:08.737837','2027-01-02 11:24:08.737837');
INSERT INTO "trials" VALUES(3,2,1,'FAIL','2027-01-02 11:24:08.743905','2027-01-02 11:24:08.743905');
INSERT INTO "trials" VALUES(4,0,2,'COMPLETE','2027-01-02 11:24:09.031443','2027-01-02 11:24:10.077099');
INSERT INTO "trials" VALUES(5,1,2,'COMPLETE','2027-01-02 11:24:10.061497','2027-01-02 11:24:10.061497');
INSERT INTO "trials" VALUES(6,2,2,'COMPLETE','2027-01-02 11:24:10.068434','2027-01-02 11:24:10.342225');
INSERT INTO "trials" VALUES(7,3,2,'COMPLETE','2027-01-02 11:24:10.337575','2027-01-02 11:24:10.337575');
INSERT INTO "trials" VALUES(8,0,3,'RUNNING','2027-01-02 11:24:10.612052',NULL);
CREATE TABLE tsgd_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT tsgd_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "tsgd_alembic_version" VALUES('0001');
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
INSERT INTO "tsgd_runs" VALUES(1,1,1,1,'complete',1.0,1.0,NULL,NULL,'39707aab38a6092377b03aaaf6434f61-1',NULL,0,0,1.0,1,0,'bd0bb078b03f4320840e09c1367caa8b','2027-01-02 11:25:08.610246',2,'babf68583323490db9db6406423984b4','host:21217',1,1.0,1.00869063699997840721e+00,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 11:24:07.601553','2027-01-02 11:24:08.610246','2027-01-02 11:24:08.610246');
INSERT INTO "tsgd_runs" VALUES(2,1,2,1,'diverged',NULL,NULL,'loss is not finite',NULL,'bbb0eb30dba0a70bc0a131c0ffa9f034-1',NULL,0,0,1.0,1,0,'9b1373f621514ff9b610c58337103038','2027-01-02 11:25:08.628926',1,'babf68583323490db9db6406423984b4','host:21217',2,0.0,1.14620039995130505727e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 11:24:08.617460','2027-01-02 11:24:08.628926','2027-01-02 11:24:08.628926');
INSERT INTO "tsgd_runs" VALUES(3,1,3,1,'failed',NULL,NULL,'The workload never reported the metric loss. It reported: nothing.',NULL,'dc5520a23881dca609fb2116d71d78bf-1',NULL,0,0,1.0,1,0,'ceedb36dfaff4e16afb53737734a4399','2027-01-02 11:25:08.653596',1,'babf68583323490db9db6406423984b4','host:21217',0,0.0,1.14118129992592156479e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 11:24:08.642180','2027-01-02 11:24:08.653596','2027-01-02 11:24:08.653596');
INSERT INTO "tsgd_runs" VALUES(4,1,1,2,'complete',1.0,1.0,NULL,NULL,'39707aab38a6092377b03aaaf6434f61-2',NULL,0,0,1.0,1,0,'609434c7253640c7b1cab5775e6fedf2','2027-01-02 11:25:08.672515',1,'babf68583323490db9db6406423984b4','host:21217',1,1.0,9.9811449993861614538e-03,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 11:24:08.662530','2027-01-02 11:24:08.672515','2027-01-02 11:24:08.672515');
INSERT INTO "tsgd_runs" VALUES(5,1,2,2,'diverged',NULL,NULL,'loss is not finite',NULL,'bbb0eb30dba0a70bc0a131c0ffa9f034-2',NULL,0,0,1.0,1,0,'600b2ca80c444f548fb6e7c75ef33ebe','2027-01-02 11:25:08.692145',1,'babf68583323490db9db6406423984b4','host:21217',2,0.0,1.02755749993862117996e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 11:24:08.681866','2027-01-02 11:24:08.692145','2027-01-02 11:24:08.692145');
INSERT INTO "tsgd_runs" VALUES(6,1,3,2,'failed',NULL,NULL,'The workload never reported the metric loss. It reported: nothing.',NULL,'dc5520a23881dca609fb2116d71d78bf-2',NULL,0,0,1.0,1,0,'8f65fda999ba4db888171b3c7a2e19c5','2027-01-02 11:25:08.709827',1,'babf68583323490db9db6406423984b4','host:21217',0,0.0,1.16420039995130501775e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7"}','[]','2027-01-02 11:24:08.698181','2027-01-02 11:24:08.709827','2027-01-02 11:24:08.709827');
INSERT INTO "tsgd_runs" VALUES(7,2,4,1,'complete',1.02514506769825916587e-01,1.02514506769825916587e-01,NULL,NULL,'5a1bb88ee819103a5840719d14247503-1','["916665ef8fec", null, "bf16"]',0,1,1.0,1,0,'ebf5824fde3d45809003cc6b54aaffcd','2027-01-02 11:25:09.967753',2,'babf68583323490db9db6406423984b4','host:21217',2,1.0,9.86694481999486172618e-01,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "916665ef8fec", "precision": "bf16", "path": "eager", "weights": "stored"}','[]','2027-01-02 11:24:08.972129','2027-01-02 11:24:09.967753','2027-01-02 11:24:09.967753');
INSERT INTO "tsgd_runs" VALUES(8,2,5,1,'complete',1.02514506769825916587e-01,1.02514506769825916587e-01,NULL,NULL,'40d372255a3d587488c2f4980977f891-1','["916665ef8fec", null, "bf16"]',0,1,1.0,1,0,'22486499a9184cdd99310cd4d720657b','2027-01-02 11:25:10.018181',1,'babf68583323490db9db6406423984b4','host:21217',2,1.0,2.47891429993353090699e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "916665ef8fec", "precision": "bf16", "path": "eager", "weights": "stored"}','[]','2027-01-02 11:24:09.976981','2027-01-02 11:24:10.018181','2027-01-02 11:24:10.018181');
INSERT INTO "tsgd_runs" VALUES(9,2,6,1,'complete',1.02514506769825916587e-01,1.02514506769825916587e-01,NULL,NULL,'5577ece98bec9631477df7810885c3e9-1','["916665ef8fec", null, "bf16"]',0,1,1.0,1,0,'24d53e9542384aefbb18b1aa400b6491','2027-01-02 11:25:10.065861',1,'babf68583323490db9db6406423984b4','host:21217',2,1.0,2.58624499996564713444e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "916665ef8fec", "precision": "bf16", "path": "eager", "weights": "stored"}','[]','2027-01-02 11:24:10.030190','2027-01-02 11:24:10.065861','2027-01-02 11:24:10.065861');
INSERT INTO "tsgd_runs" VALUES(10,2,7,1,'complete',1.02514506769825916587e-01,1.02514506769825916587e-01,NULL,NULL,'8c575ba1d8fe16b0291e65a73bb0adc9-1','["916665ef8fec", null, "bf16"]',0,1,1.0,1,0,'4b4477e31f5043c5b3e8c74a914d6379','2027-01-02 11:25:10.126234',1,'babf68583323490db9db6406423984b4','host:21217',2,1.0,3.4733420999674996521e-02,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "916665ef8fec", "precision": "bf16", "path": "eager", "weights": "stored"}','[]','2027-01-02 11:24:10.078474','2027-01-02 11:24:10.126234','2027-01-02 11:24:10.126234');
INSERT INTO "tsgd_runs" VALUES(11,3,8,1,'queued',NULL,NULL,NULL,NULL,'483663e4209b08d9e5296c62c8121c10-1',NULL,0,0,1.0,0,0,'e9dd300335474cd0a503ff32ff527f29','2027-01-02 11:25:10.688487',2,'babf68583323490db9db6406423984b4','host:21217',0,0.000462962962962963,2.572376320003800787e-01,'{"device": "CPU (AMD EPYC), 1 thread a run", "software": "torch 2.14.1+cu130, Python 3.11.7", "version": "916665ef8fec", "precision": "bf16", "path": "eager"}','[{"digest":"f3f8ce488d520a27fa7959e58964a141ff3423ec29b855fe5995d3a50a0e15a9","records":0}]','2027-01-02 11:24:10.419247','2027-01-02 11:24:10.688487',NULL);
CREATE TABLE tsgd_store (
	id TEXT NOT NULL, 
	CONSTRAINT pk_tsgd_store PRIMARY KEY (id)
);
INSERT INTO "tsgd_store" VALUES('4d6a8e998bbc9622');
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
INSERT INTO "tsgd_sweeps" VALUES(1,'finished','trouble','{"name":"γ <b>kinds</b>","description":"","workload":{"name":"trouble","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"parameters":{"kind":{"type":"string","default":null,"required":true,"nullable":false,"choices":["none","raise","exit","segfault","hang","nan","odd","silent","object"],"bounds":{},"log_origin":0.0,"description":""},"child":{"type":"boolean","default":false,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""}}},"method":"grid","trials":null,"seeds":[1,2],"fixed":{},"swept":{"kind":["none","nan","silent"]},"baseline":{},"variants":{},"paper":null,"metric":{"name":"loss","goal":"minimize","summary":"last"},"tolerance":null,"pruner":null,"priority":0,"max_hours":null,"reuse":true,"keep_weights":false,"sampler_seed":816069072,"layout":[],"datasets":{}}',NULL,NULL,0,0,1.06346317799703604656e+00,NULL,'2027-01-02 11:24:08.698181',0,0,NULL,NULL,14,13,0,'784293f90bc24badb72c029109b4b479','5282fd583a77b3695be25a19cc5d9f9725a44f6e302cbcf4a938c8a9d404388b','2027-01-02 11:24:07.382257','2027-01-02 11:24:08.760443');
INSERT INTO "tsgd_sweeps" VALUES(2,'finished','image','{"name":"image-variant-ur","description":"","workload":{"name":"image","metric":"test_accuracy","goal":"maximize","search_metric":"val_accuracy","metrics":["test_accuracy","train_accuracy","train_loss","test_loss","val_accuracy","val_loss"],"version":null,"parameters":{"dataset":{"type":"string","default":"cifar10","required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"model":{"type":"string","default":"resnet18","required":false,"nullable":false,"choices":["resnet18","fcnn"],"bounds":{},"log_origin":0.0,"description":""},"width":{"type":"integer","default":64,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":512.0},"log_origin":0.0,"description":"ResNet18''s first stage; the FCNN''s layers are 8×"},"epochs":{"type":"integer","default":200,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":100000.0},"log_origin":0.0,"description":""},"batch_size":{"type":"integer","default":128,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":65536.0},"log_origin":0.0,"description":""},"train_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Images trained on. Default: all"},"val_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Training images held out. Default: a tenth if the metric needs them"},"augment":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","none","crop","crop_flip"],"bounds":{},"log_origin":0.0,"description":"auto is crop_flip for CIFAR, and none otherwise"},"record_every":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Steps between records. Default: an epoch"},"optimizer":{"type":"string","default":"tsgd","required":false,"nullable":false,"choices":["tsgd","tadam","sgd","sgdm","nsgd","qhm","adam","amsgrad","adagrad","adabound"],"bounds":{},"log_origin":0.0,"description":""},"gamma":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":1.0,"description":"Momentum''s weight at step t is 1/γ^t"},"transition":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run at which that weight is 0.01"},"ur":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s upper rate, at the first step"},"lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s lower rate, at the last step"},"learning_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"Other optimizers'' rate"},"step_lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which that rate is divided by 10"},"switch":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which SGDM turns into plain SGD"},"momentum":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"dampening":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":""},"nu":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"QHM''s weight on its momentum"},"beta1":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"beta2":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":""},"bias_correction":{"type":"boolean","default":null,"required":false,"nullable":true,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"final_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Where AdaBound''s bounds meet"},"weight_decay":{"type":"number","default":0.0005,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":""},"precision":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","fp32","bf16","fp16"],"bounds":{},"log_origin":0.0,"description":""}}},"method":"one_at_a_time","trials":null,"seeds":[1],"fixed":{"dataset":"digits","model":"fcnn","width":1,"epochs":2},"swept":{"variant":["A","B"],"ur":[0.05,0.1]},"baseline":{"ur":0.1},"variants":{"A":{},"B":{"momentum":0.5}},"paper":null,"metric":{"name":"test_accuracy","goal":"maximize","summary":"last"},"tolerance":null,"pruner":null,"priority":0,"max_hours":null,"reuse":true,"keep_weights":true,"sampler_seed":1720783678,"layout":[],"datasets":{"digits":{"name":"digits","train":1280,"test":517,"shape":[8,8,1],"classes":10,"digest":null}}}',NULL,NULL,0,0,1.07207949599815299812e+00,NULL,'2027-01-02 11:24:10.078474',0,0,NULL,NULL,10,9,0,'bec39cd98afb4c29a3325b96988180d2','993ca0b927a6756d04ff29b702df32a6f8bfbd2a953bf0c2943a163dc9f08d4a','2027-01-02 11:24:08.808803','2027-01-02 11:24:10.345927');
INSERT INTO "tsgd_sweeps" VALUES(3,'running','image','{"name":"image-gamma","description":"","workload":{"name":"image","metric":"test_accuracy","goal":"maximize","search_metric":"val_accuracy","metrics":["test_accuracy","train_accuracy","train_loss","test_loss","val_accuracy","val_loss"],"version":null,"parameters":{"dataset":{"type":"string","default":"cifar10","required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"model":{"type":"string","default":"resnet18","required":false,"nullable":false,"choices":["resnet18","fcnn"],"bounds":{},"log_origin":0.0,"description":""},"width":{"type":"integer","default":64,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":512.0},"log_origin":0.0,"description":"ResNet18''s first stage; the FCNN''s layers are 8×"},"epochs":{"type":"integer","default":200,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":100000.0},"log_origin":0.0,"description":""},"batch_size":{"type":"integer","default":128,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":65536.0},"log_origin":0.0,"description":""},"train_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Images trained on. Default: all"},"val_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Training images held out. Default: a tenth if the metric needs them"},"augment":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","none","crop","crop_flip"],"bounds":{},"log_origin":0.0,"description":"auto is crop_flip for CIFAR, and none otherwise"},"record_every":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Steps between records. Default: an epoch"},"optimizer":{"type":"string","default":"tsgd","required":false,"nullable":false,"choices":["tsgd","tadam","sgd","sgdm","nsgd","qhm","adam","amsgrad","adagrad","adabound"],"bounds":{},"log_origin":0.0,"description":""},"gamma":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":1.0,"description":"Momentum''s weight at step t is 1/γ^t"},"transition":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run at which that weight is 0.01"},"ur":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s upper rate, at the first step"},"lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s lower rate, at the last step"},"learning_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"Other optimizers'' rate"},"step_lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which that rate is divided by 10"},"switch":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which SGDM turns into plain SGD"},"momentum":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"dampening":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":""},"nu":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"QHM''s weight on its momentum"},"beta1":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"beta2":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":""},"bias_correction":{"type":"boolean","default":null,"required":false,"nullable":true,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"final_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Where AdaBound''s bounds meet"},"weight_decay":{"type":"number","default":0.0005,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":""},"precision":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","fp32","bf16","fp16"],"bounds":{},"log_origin":0.0,"description":""}}},"method":"tpe","trials":2,"seeds":[1],"fixed":{"dataset":"tiny","model":"fcnn","width":1,"epochs":60,"batch_size":1},"swept":{"gamma":{"min":1.001,"max":1.1,"log":true}},"baseline":{},"variants":{},"paper":null,"metric":{"name":"val_accuracy","goal":"maximize","summary":"last"},"tolerance":null,"pruner":{"name":"median","after":null},"priority":0,"max_hours":null,"reuse":true,"keep_weights":false,"sampler_seed":1,"layout":[],"datasets":{"tiny":{"name":"tiny","train":40,"test":10,"shape":[4,4,1],"classes":2,"digest":"52d0a9f97c510a66367113a472417bfad7868292e303d7d1d408ef41534c4c55"}}}',NULL,NULL,0,1,2.572376320003800787e-01,NULL,'2027-01-02 11:24:10.419247',1,0,NULL,NULL,4,3,0,'22c0792bce8f4812911cb486c0b7e49c','2c66b0599d217535be675e5d789fe018c69c95ce78b28586f2fddc2e960e4528','2027-01-02 11:24:10.387491',NULL);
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
INSERT INTO "tsgd_trials" VALUES(8,3,0,'{"gamma": 1.0041289841968721}','{"dataset": "tiny", "model": "fcnn", "width": 1, "epochs": 60, "batch_size": 1, "train_size": 36, "val_size": 4, "augment": "none", "record_every": null, "optimizer": "tsgd", "gamma": 1.0041289841968721, "transition": 0.5174206668664264, "ur": 0.1, "lr": 0.005, "momentum": 0.9, "dampening": 0.0, "weight_decay": 0.0005, "precision": "auto", "steps": 2160}','running',NULL,0);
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
INSERT INTO "tsgd_workloads" VALUES('bowl','{"name":"bowl","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"parameters":{"x":{"type":"number","default":0.0,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"label":{"type":"string","default":"","required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"epochs":{"type":"integer","default":3,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"journal":{"type":"string","default":"","required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('counter','{"name":"counter","metric":"total","goal":"maximize","search_metric":null,"metrics":[],"version":null,"parameters":{"x":{"type":"integer","default":1,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"epochs":{"type":"integer","default":20,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"pause":{"type":"number","default":0.1,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"ballast":{"type":"integer","default":0,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"flag":{"type":"string","default":"","required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('gated','{"name":"gated","metric":"test_accuracy","goal":"maximize","search_metric":null,"metrics":[],"version":null,"parameters":{"gate":{"type":"string","default":null,"required":true,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"x":{"type":"number","default":1.0,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"epochs":{"type":"integer","default":9,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('greedy','{"name":"greedy","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"parameters":{"claim":{"type":"string","default":null,"required":true,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"fits":{"type":"boolean","default":true,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('image','{"name":"image","metric":"test_accuracy","goal":"maximize","search_metric":"val_accuracy","metrics":["test_accuracy","train_accuracy","train_loss","test_loss","val_accuracy","val_loss"],"version":"916665ef8fec","parameters":{"dataset":{"type":"string","default":"cifar10","required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":"A standard data set, or an added one"},"model":{"type":"string","default":"resnet18","required":false,"nullable":false,"choices":["resnet18","fcnn"],"bounds":{},"log_origin":0.0,"description":""},"width":{"type":"integer","default":64,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":512.0},"log_origin":0.0,"description":"ResNet18''s first stage; the FCNN''s layers are 8×"},"epochs":{"type":"integer","default":200,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":100000.0},"log_origin":0.0,"description":""},"batch_size":{"type":"integer","default":128,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":1.0,"maximum":65536.0},"log_origin":0.0,"description":""},"train_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Images trained on. Default: all"},"val_size":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Training images held out. Default: a tenth if the metric needs them"},"augment":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","none","crop","crop_flip"],"bounds":{},"log_origin":0.0,"description":"auto is crop_flip for CIFAR, and none otherwise"},"record_every":{"type":"integer","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":0.0,"description":"Steps between records. Default: an epoch"},"optimizer":{"type":"string","default":"tsgd","required":false,"nullable":false,"choices":["tsgd","tadam","sgd","sgdm","nsgd","qhm","adam","amsgrad","adagrad","adabound"],"bounds":{},"log_origin":0.0,"description":""},"gamma":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":1.0},"log_origin":1.0,"description":"Momentum''s weight at step t is 1/γ^t"},"transition":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run at which that weight is 0.01"},"ur":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s upper rate, at the first step"},"lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"TSGD''s lower rate, at the last step"},"learning_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":"Other optimizers'' rate"},"step_lr":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which that rate is divided by 10"},"switch":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"The share of the run after which SGDM turns into plain SGD"},"momentum":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"dampening":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":""},"nu":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"maximum":1.0},"log_origin":0.0,"description":"QHM''s weight on its momentum"},"beta1":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"beta2":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0,"exclusiveMaximum":1.0},"log_origin":0.0,"description":""},"eps":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"exclusiveMinimum":0.0},"log_origin":0.0,"description":""},"bias_correction":{"type":"boolean","default":null,"required":false,"nullable":true,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"final_rate":{"type":"number","default":null,"required":false,"nullable":true,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":"Where AdaBound''s bounds meet"},"weight_decay":{"type":"number","default":0.0005,"required":false,"nullable":false,"choices":null,"bounds":{"minimum":0.0},"log_origin":0.0,"description":""},"precision":{"type":"string","default":"auto","required":false,"nullable":false,"choices":["auto","fp32","bf16","fp16"],"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('trouble','{"name":"trouble","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"parameters":{"kind":{"type":"string","default":null,"required":true,"nullable":false,"choices":["none","raise","exit","segfault","hang","nan","odd","silent","object"],"bounds":{},"log_origin":0.0,"description":""},"child":{"type":"boolean","default":false,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""}}}');
INSERT INTO "tsgd_workloads" VALUES('wave','{"name":"wave","metric":"loss","goal":"minimize","search_metric":null,"metrics":[],"version":null,"parameters":{"x":{"type":"number","default":0.0,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""},"y":{"type":"number","default":0.0,"required":false,"nullable":false,"choices":null,"bounds":{},"log_origin":0.0,"description":""}}}');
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
INSERT INTO "sqlite_sequence" VALUES('tsgd_sweeps',3);
INSERT INTO "sqlite_sequence" VALUES('tsgd_runs',11);
COMMIT;
