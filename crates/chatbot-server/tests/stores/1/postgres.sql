SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.chatbot_index_sessions (
    no bigint NOT NULL,
    owner text NOT NULL,
    id text NOT NULL,
    version bigint NOT NULL,
    revision text NOT NULL,
    count bigint NOT NULL
);
ALTER TABLE public.chatbot_index_sessions ALTER COLUMN no ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.chatbot_index_sessions_no_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.chatbot_index_words (
    owner text NOT NULL,
    key bigint NOT NULL,
    terms text[] NOT NULL COLLATE pg_catalog."C",
    speaker text NOT NULL,
    "time" bigint NOT NULL,
    form bigint NOT NULL
);
CREATE TABLE public.chatbot_messages (
    session bigint NOT NULL,
    idx bigint NOT NULL,
    id text,
    kind bigint NOT NULL,
    size bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.chatbot_schema (
    version bigint NOT NULL
);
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
    revision bigint NOT NULL
);
ALTER TABLE public.chatbot_sessions ALTER COLUMN no ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.chatbot_sessions_no_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.chatbot_settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.chatbot_tokens (
    name text NOT NULL,
    owner text NOT NULL,
    hash text NOT NULL,
    created_at bigint NOT NULL
);
COPY public.chatbot_index_sessions (no, owner, id, version, revision, count) FROM stdin;
\.
COPY public.chatbot_index_words (owner, key, terms, speaker, "time", form) FROM stdin;
\.
COPY public.chatbot_messages (session, idx, id, kind, size, body) FROM stdin;
1	0	n	1	47	{"role":"system","content":"Be brief","id":"n"}
1	1	q	0	289	{"role":"user","content":"Weather in 北京? \\u0000","id":"q","createdAt":"2026-03-01T09:30:00Z","name":"ada","author":"ada","attachments":[{"name":"a.txt","mediaType":"text/plain","text":"hello"},{"name":"b.png","mediaType":"image/png","data":"iVBORw0K"}],"mood":{"of":"another program"}}
1	2	c	0	327	{"role":"assistant","content":"","id":"c","toolCalls":[{"id":"c1","name":"forecaster","arguments":"{\\"task\\":\\"today\\"}"}],"model":"gemini:flash","usage":{"promptTokens":9,"completionTokens":3},"providerFields":{"provider":"https://example.com/v1","message":{"reasoning_content":"hm"},"calls":{"c1":{"thought_signature":"s"}}}}
1	3	r	0	151	{"role":"tool","content":"Rain","id":"r","name":"forecaster","toolCallId":"c1","outside":true,"delegateSession":"22222222-2222-4222-8222-222222222222"}
1	4	a	0	65	{"role":"assistant","content":"It wi","id":"a","incomplete":true}
1	5	u	3	56	{"role":"system","content":"","id":"u","retracts":["a"]}
1	6	f	0	54	{"role":"user","content":"","id":"f","forgotten":true}
1	7	s	2	96	{"role":"system","content":"They asked about the weather.","id":"s","summary":{"firstKept":"f"}}
2	0	h	0	50	{"role":"user","content":"I saw a heron","id":"h"}
3	0	\N	0	33	{"role":"user","content":"today"}
3	1	\N	0	37	{"role":"assistant","content":"Rain"}
\.
COPY public.chatbot_schema (version) FROM stdin;
1
\.
COPY public.chatbot_sessions (no, owner, id, title, first_line, agent, parent, created_at, updated_at, count, revision) FROM stdin;
1	default	11111111-1111-4111-8111-111111111111	Every field	Weather in 北京? 	lead	\N	1772355600000000000	1772359200000000000	8	1060822655911211714
2	ada	33333333-3333-4333-8333-333333333333	\N	I saw a heron	\N	\N	1775030400000000000	1775030400000000000	1	603445852970520187
3	default	22222222-2222-4222-8222-222222222222	\N	today	forecaster	11111111-1111-4111-8111-111111111111	1772357460000000000	1772357460000000000	2	2236139747484122210
\.
COPY public.chatbot_settings (name, value) FROM stdin;
\.
COPY public.chatbot_tokens (name, owner, hash, created_at) FROM stdin;
laptop	ada	92ca1a44a6468e03bc5a280d1cf23965259bd5b4420d4a2990ecf4a68ae803ed	1798212206414255961
\.
SELECT pg_catalog.setval('public.chatbot_index_sessions_no_seq', 1, false);
SELECT pg_catalog.setval('public.chatbot_sessions_no_seq', 3, true);
ALTER TABLE ONLY public.chatbot_index_sessions
    ADD CONSTRAINT chatbot_index_sessions_pkey PRIMARY KEY (owner, id);
ALTER TABLE ONLY public.chatbot_index_words
    ADD CONSTRAINT chatbot_index_words_pkey PRIMARY KEY (owner, key);
ALTER TABLE ONLY public.chatbot_messages
    ADD CONSTRAINT chatbot_messages_pkey PRIMARY KEY (session, idx);
ALTER TABLE ONLY public.chatbot_sessions
    ADD CONSTRAINT chatbot_sessions_owner_id_key UNIQUE (owner, id);
ALTER TABLE ONLY public.chatbot_sessions
    ADD CONSTRAINT chatbot_sessions_pkey PRIMARY KEY (no);
ALTER TABLE ONLY public.chatbot_settings
    ADD CONSTRAINT chatbot_settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.chatbot_tokens
    ADD CONSTRAINT chatbot_tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.chatbot_tokens
    ADD CONSTRAINT chatbot_tokens_pkey PRIMARY KEY (name);
CREATE INDEX chatbot_children ON public.chatbot_sessions USING btree (owner, parent) WHERE (parent IS NOT NULL);
CREATE INDEX chatbot_index_terms ON public.chatbot_index_words USING gin (terms) WITH (fastupdate=off);
CREATE INDEX chatbot_landmarks ON public.chatbot_messages USING btree (session, kind, idx) WHERE (kind > 0);
CREATE UNIQUE INDEX chatbot_message_ids ON public.chatbot_messages USING btree (session, id);
