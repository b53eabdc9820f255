--
-- PostgreSQL database dump
--


-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: chatbot_index_covered; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chatbot_index_covered (
    no bigint NOT NULL,
    owner text NOT NULL,
    id text NOT NULL,
    version bigint NOT NULL,
    revision text NOT NULL,
    count bigint NOT NULL,
    passages bigint NOT NULL,
    family bigint NOT NULL
);


--
-- Name: chatbot_index_covered_no_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.chatbot_index_covered ALTER COLUMN no ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.chatbot_index_covered_no_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: chatbot_index_passages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chatbot_index_passages (
    owner text NOT NULL,
    key bigint NOT NULL,
    terms text[] NOT NULL COLLATE pg_catalog."C",
    speaker text NOT NULL,
    "time" bigint NOT NULL,
    form bigint NOT NULL,
    voice bigint NOT NULL,
    start bigint NOT NULL,
    stop bigint NOT NULL,
    parts bigint NOT NULL
);


--
-- Name: chatbot_ledger; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chatbot_ledger (
    book text NOT NULL,
    name text NOT NULL,
    value text NOT NULL
);


--
-- Name: chatbot_messages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chatbot_messages (
    session bigint NOT NULL,
    idx bigint NOT NULL,
    id text,
    kind bigint NOT NULL,
    size bigint NOT NULL,
    body text NOT NULL
);


--
-- Name: chatbot_schema; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chatbot_schema (
    version bigint NOT NULL
);


--
-- Name: chatbot_sessions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chatbot_sessions (
    no bigint NOT NULL,
    owner text NOT NULL,
    id text NOT NULL,
    title text,
    first_line text,
    agent text,
    parent text,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    count bigint NOT NULL,
    revision bigint NOT NULL,
    filing text
);


--
-- Name: chatbot_sessions_no_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.chatbot_sessions ALTER COLUMN no ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.chatbot_sessions_no_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: chatbot_settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chatbot_settings (
    name text NOT NULL,
    value text NOT NULL
);


--
-- Name: chatbot_tokens; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.chatbot_tokens (
    name text NOT NULL,
    owner text NOT NULL,
    hash text NOT NULL,
    created_at bigint NOT NULL
);


--
-- Data for Name: chatbot_index_covered; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chatbot_index_covered (no, owner, id, version, revision, count, passages, family) FROM stdin;
\.


--
-- Data for Name: chatbot_index_passages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chatbot_index_passages (owner, key, terms, speaker, "time", form, voice, start, stop, parts) FROM stdin;
\.


--
-- Data for Name: chatbot_ledger; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chatbot_ledger (book, name, value) FROM stdin;
tombstones-e72e6fba-8ed3-4cde-9ff6-36f062e1e51b	028c1af1-e288-4001-8d8e-e0faf75a42fc	{"sessions":{"55555555-5555-4555-8555-555555555555":"2026-12-01T10:00:00Z"},"changes":{"55555555-5555-4555-8555-555555555555":{"m0":"erase","m1":"erase"}},"titles":{"55555555-5555-4555-8555-555555555555":"2027-01-02T18:02:22.147166585Z"}}
tombstones-e72e6fba-8ed3-4cde-9ff6-36f062e1e51b	20f8492a-532e-4dee-8b51-25b008740c46	{"changes":{"66666666-6666-4666-8666-666666666666":{"m1":"erase"}},"untitled":["66666666-6666-4666-8666-666666666666"],"unfiled":["66666666-6666-4666-8666-666666666666"]}
tombstones-e72e6fba-8ed3-4cde-9ff6-36f062e1e51b	497b3dba-5e3b-476b-8ac0-101b73bdd214	{"sessions":{"77777777-7777-4777-8777-777777777777":"2026-12-01T10:00:00Z"},"changes":{"77777777-7777-4777-8777-777777777777":{"m0":"erase"}},"titles":{"77777777-7777-4777-8777-777777777777":"2027-01-02T18:02:22.187976372Z"},"untitled":["77777777-7777-4777-8777-777777777777"]}
tombstones-e72e6fba-8ed3-4cde-9ff6-36f062e1e51b	67df047d-b620-42f7-a9b9-9b1864c66385	{"sessions":{"55555555-5555-4555-8555-555555555555":"2026-08-04T10:00:00Z"},"messages":["gone 2026-08-04T10:00:00Z"],"untitled":["55555555-5555-4555-8555-555555555555"]}
tombstones-e72e6fba-8ed3-4cde-9ff6-36f062e1e51b	b5fe77ab-16f9-4a3e-b20a-4cd647ea6d2b	{"restored":{"77777777-7777-4777-8777-777777777777":{"records":["497b3dba-5e3b-476b-8ac0-101b73bdd214"],"keys":["m0"]}}}
audit	1798600205628-d88852c3	{"at":"2026-12-30T03:10:05.628189497Z","actor":"operator operator","user":"default","action":"forget message","detail":"#2 of 11111111-1111-4111-8111-111111111111: 0 sessions, 1 messages, 0 memories"}
audit	1798600205648-1592e61f	{"at":"2026-12-30T03:10:05.648250949Z","actor":"operator operator","user":"default","action":"delete session","detail":"55555555-5555-4555-8555-555555555555: 1 sessions, 0 messages, 0 memories"}
audit	1798600205684-cabf7ac9	{"at":"2026-12-30T03:10:05.68431876Z","actor":"operator operator","user":"ada","action":"add token","detail":"ada (owner)"}
audit	1798600205694-6c89c2e6	{"at":"2026-12-30T03:10:05.694662964Z","actor":"operator operator","user":"ada","action":"add token","detail":"guest (reader)"}
audit	1798912942147-b1df3031	{"at":"2027-01-02T18:02:22.147619162Z","actor":"operator operator","user":"default","action":"delete session","detail":"55555555-5555-4555-8555-555555555555: 1 sessions, 0 messages, 0 memories"}
audit	1798912942188-a34906bb	{"at":"2027-01-02T18:02:22.188422948Z","actor":"operator operator","user":"default","action":"delete session","detail":"77777777-7777-4777-8777-777777777777: 1 sessions, 0 messages, 0 memories"}
audit	1798912942232-2f157adf	{"at":"2027-01-02T18:02:22.232604938Z","actor":"operator operator","user":"default","action":"forget text","detail":"a text: 0 sessions, 1 messages, 0 memories"}
\.


--
-- Data for Name: chatbot_messages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chatbot_messages (session, idx, id, kind, size, body) FROM stdin;
1	0	a	0	85	{"role":"user","content":"I saw a heron","id":"a","createdAt":"2026-08-01T10:00:00Z"}
2	0	a	0	90	{"role":"user","content":"We moved to Denver","id":"a","createdAt":"2026-08-01T10:00:00Z"}
2	1	b	0	185	{"role":"assistant","content":"Noted","id":"b","createdAt":"2026-08-01T10:00:00Z","model":"gpt-6-luna","usage":{"promptTokens":9,"completionTokens":2},"usageDetails":{"cachedTokens":4}}
2	2	c	0	89	{"role":"user","content":"","id":"c","createdAt":"2026-08-01T10:00:00Z","forgotten":true}
2	3	d	0	101	{"role":"assistant","content":"Cut of","id":"d","createdAt":"2026-08-01T10:00:00Z","incomplete":true}
3	0	e	0	91	{"role":"user","content":"Billing uses SQLite","id":"e","createdAt":"2026-08-02T10:00:00Z"}
4	0	m0	0	99	{"role":"user","content":"Deleted, and then restored","id":"m0","createdAt":"2026-12-01T10:00:00Z"}
5	0	m0	0	84	{"role":"user","content":"I keep bees","id":"m0","createdAt":"2026-12-01T10:00:00Z"}
5	1	m1	0	90	{"role":"user","content":"","id":"m1","createdAt":"2026-12-01T10:00:00Z","forgotten":true}
6	0	aa3976a1	1	100	{"role":"system","content":"Lives in Boston","id":"aa3976a1","createdAt":"2026-12-30T03:10:05.618Z"}
6	1	56ae5422	3	203	{"role":"system","content":"Lives in Denver","id":"56ae5422","createdAt":"2026-08-01T10:00:00.000Z","retracts":["aa3976a1"],"derivedFrom":[{"sessionId":"11111111-1111-4111-8111-111111111111","index":0}]}
6	2	c937b685	1	190	{"role":"system","content":"Keeps bees","id":"c937b685","createdAt":"2026-12-01T10:00:00.000Z","derivedFrom":[{"sessionId":"66666666-6666-4666-8666-666666666666","index":0}],"sourceId":"m0"}
7	0	a	0	90	{"role":"user","content":"We moved to Denver","id":"a","createdAt":"2026-08-01T10:00:00Z"}
7	1	b	0	185	{"role":"assistant","content":"Noted","id":"b","createdAt":"2026-08-01T10:00:00Z","model":"gpt-6-luna","usage":{"promptTokens":9,"completionTokens":2},"usageDetails":{"cachedTokens":4}}
8	0	f	0	89	{"role":"user","content":"Look at the files","id":"f","createdAt":"2026-08-03T10:00:00Z"}
\.


--
-- Data for Name: chatbot_schema; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chatbot_schema (version) FROM stdin;
2
\.


--
-- Data for Name: chatbot_sessions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chatbot_sessions (no, owner, id, title, first_line, agent, parent, created_at, updated_at, count, revision, filing) FROM stdin;
1	ada	33333333-3333-4333-8333-333333333333	\N	I saw a heron	\N	\N	1785578400000000000	1798912941747716219	1	4312358792273737242	\N
2	default	11111111-1111-4111-8111-111111111111	Moving	We moved to Denver	\N	\N	1785578400000000000	1798912941746638703	4	492670201646980675	{"tags":["home"]}
3	default	22222222-2222-4222-8222-222222222222	\N	Billing uses SQLite	\N	\N	1785664800000000000	1798912941746744351	1	574490333422188053	{"source":"codex","project":"/home/ada/shop"}
4	default	77777777-7777-4777-8777-777777777777	\N	Deleted, and then restored	\N	\N	1796119200000000000	1796119200000000000	1	1119096873603611249	\N
5	default	66666666-6666-4666-8666-666666666666	Bees	I keep bees	\N	\N	1796119200000000000	1796119200000000000	2	3733397911588258882	{"api":"a.b.c"}
6	default	6d656d6f-7269-4573-8000-000000000000	Memories	\N	\N	\N	1798600205618000000	1798912942271992673	3	531450590571704129	\N
7	default	42f6d204-be4e-410f-9955-086324e910a6	Moving (fork)	We moved to Denver	\N	\N	1798600205640142303	1798912941746845480	2	1818234234076183628	{"tags":["home"],"forkedFrom":"11111111-1111-4111-8111-111111111111","forkedAt":2}
8	default	44444444-4444-4444-8444-444444444444	\N	Look at the files	\N	22222222-2222-4222-8222-222222222222	1785751200000000000	1798912941746953422	1	2964024452277763670	{"source":"codex"}
\.


--
-- Data for Name: chatbot_settings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chatbot_settings (name, value) FROM stdin;
\.


--
-- Data for Name: chatbot_tokens; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.chatbot_tokens (name, owner, hash, created_at) FROM stdin;
ada	ada	11693a9e920475132b9fbccc4f22305f789ff91bc26bf5f0ee00f5a7c3fe4759	1798600205682554826
guest	ada	reader:5119fa8d8e6617d5017d1bf1ee9ac9241ca7285e1de0b4806ded551439ec9ec2	1798600205693572846
\.


--
-- Name: chatbot_index_covered_no_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.chatbot_index_covered_no_seq', 1, false);


--
-- Name: chatbot_sessions_no_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.chatbot_sessions_no_seq', 8, true);


--
-- Name: chatbot_index_covered chatbot_index_covered_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_index_covered
    ADD CONSTRAINT chatbot_index_covered_pkey PRIMARY KEY (owner, id);


--
-- Name: chatbot_index_passages chatbot_index_passages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_index_passages
    ADD CONSTRAINT chatbot_index_passages_pkey PRIMARY KEY (owner, key);


--
-- Name: chatbot_ledger chatbot_ledger_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_ledger
    ADD CONSTRAINT chatbot_ledger_pkey PRIMARY KEY (book, name);


--
-- Name: chatbot_messages chatbot_messages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_messages
    ADD CONSTRAINT chatbot_messages_pkey PRIMARY KEY (session, idx);


--
-- Name: chatbot_sessions chatbot_sessions_owner_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_sessions
    ADD CONSTRAINT chatbot_sessions_owner_id_key UNIQUE (owner, id);


--
-- Name: chatbot_sessions chatbot_sessions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_sessions
    ADD CONSTRAINT chatbot_sessions_pkey PRIMARY KEY (no);


--
-- Name: chatbot_settings chatbot_settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_settings
    ADD CONSTRAINT chatbot_settings_pkey PRIMARY KEY (name);


--
-- Name: chatbot_tokens chatbot_tokens_hash_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_tokens
    ADD CONSTRAINT chatbot_tokens_hash_key UNIQUE (hash);


--
-- Name: chatbot_tokens chatbot_tokens_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.chatbot_tokens
    ADD CONSTRAINT chatbot_tokens_pkey PRIMARY KEY (name);


--
-- Name: chatbot_children; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chatbot_children ON public.chatbot_sessions USING btree (owner, parent) WHERE (parent IS NOT NULL);


--
-- Name: chatbot_index_terms; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chatbot_index_terms ON public.chatbot_index_passages USING gin (terms) WITH (fastupdate=off);


--
-- Name: chatbot_index_times; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chatbot_index_times ON public.chatbot_index_passages USING btree (owner, "time") WHERE (start = 0);


--
-- Name: chatbot_landmarks; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX chatbot_landmarks ON public.chatbot_messages USING btree (session, kind, idx) WHERE (kind > 0);


--
-- Name: chatbot_message_ids; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX chatbot_message_ids ON public.chatbot_messages USING btree (session, id);


--
-- PostgreSQL database dump complete
--


