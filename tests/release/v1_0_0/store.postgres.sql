CREATE TABLE public.lessonbook_changes (
    lesson_id text NOT NULL,
    number bigint NOT NULL
);
CREATE TABLE public.lessonbook_comments (
    user_id text NOT NULL,
    reply_id text NOT NULL,
    text_key text NOT NULL,
    lesson_id text
);
CREATE TABLE public.lessonbook_cues (
    id text NOT NULL,
    lesson_id text NOT NULL,
    user_id text NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    chat_id text NOT NULL,
    reply_id text NOT NULL,
    "position" integer NOT NULL
);
CREATE TABLE public.lessonbook_episode_changes (
    number bigint NOT NULL,
    episode_id text NOT NULL
);
CREATE TABLE public.lessonbook_episode_vectors (
    episode_id text NOT NULL,
    embedder text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.lessonbook_episodes (
    id text NOT NULL,
    user_id text NOT NULL,
    task text NOT NULL,
    outcome text NOT NULL,
    steps json NOT NULL,
    notes text NOT NULL,
    tags json NOT NULL,
    created_at double precision NOT NULL,
    "position" bigint NOT NULL
);
CREATE TABLE public.lessonbook_errors (
    id text NOT NULL,
    model text NOT NULL,
    domain text NOT NULL,
    type text NOT NULL,
    message text NOT NULL,
    at double precision NOT NULL,
    resolution text NOT NULL,
    lesson_id text,
    user_id text NOT NULL,
    source text NOT NULL,
    chat_id text NOT NULL
);
CREATE TABLE public.lessonbook_evidence (
    lesson_id text NOT NULL,
    ups integer NOT NULL,
    downs integer NOT NULL,
    up_weight double precision NOT NULL,
    down_weight double precision NOT NULL,
    shared_up_weight double precision NOT NULL,
    shared_down_weight double precision NOT NULL,
    as_of double precision NOT NULL
);
CREATE TABLE public.lessonbook_history (
    lesson_id text NOT NULL,
    "position" integer NOT NULL,
    at double precision NOT NULL,
    event text NOT NULL,
    text text NOT NULL,
    private_to text NOT NULL
);
CREATE TABLE public.lessonbook_jobs (
    lesson_id text NOT NULL,
    lease text NOT NULL,
    due_at double precision NOT NULL,
    attempts integer NOT NULL,
    user_id text NOT NULL,
    model text NOT NULL,
    screen boolean NOT NULL,
    error text NOT NULL
);
CREATE TABLE public.lessonbook_lessons (
    id text NOT NULL,
    text text NOT NULL,
    text_key text NOT NULL,
    user_id text NOT NULL,
    audience text NOT NULL,
    status text NOT NULL,
    note text NOT NULL,
    applies_when text NOT NULL,
    examples json NOT NULL,
    near_misses json NOT NULL,
    always boolean NOT NULL,
    models json NOT NULL,
    source_id text,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL,
    taught_at double precision NOT NULL,
    judged_since double precision NOT NULL
);
CREATE TABLE public.lessonbook_meta (
    key text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.lessonbook_mutes (
    user_id text NOT NULL,
    lesson_id text NOT NULL
);
CREATE TABLE public.lessonbook_notices (
    user_id text NOT NULL,
    topic text NOT NULL,
    text text NOT NULL
);
CREATE TABLE public.lessonbook_ratings (
    user_id text NOT NULL,
    reply_id text NOT NULL,
    up boolean NOT NULL,
    reason text NOT NULL,
    verdicts json NOT NULL,
    at double precision NOT NULL,
    chat_id text NOT NULL,
    feedback_id text NOT NULL,
    counted boolean NOT NULL,
    arm text NOT NULL,
    muted json NOT NULL
);
CREATE TABLE public.lessonbook_replies (
    id text NOT NULL,
    user_id text NOT NULL,
    model text NOT NULL,
    domain text NOT NULL,
    chat_id text NOT NULL,
    at double precision NOT NULL,
    given text NOT NULL,
    rated boolean NOT NULL
);
CREATE TABLE public.lessonbook_signs (
    user_id text NOT NULL,
    id text NOT NULL,
    model text NOT NULL,
    domain text NOT NULL,
    at double precision NOT NULL,
    turn integer NOT NULL,
    kind text NOT NULL,
    reach text NOT NULL
);
CREATE TABLE public.lessonbook_tallies (
    topic text NOT NULL,
    model text NOT NULL,
    user_id text NOT NULL,
    ups integer NOT NULL,
    downs integer NOT NULL,
    up_weight double precision NOT NULL,
    down_weight double precision NOT NULL,
    as_of double precision NOT NULL
);
CREATE TABLE public.lessonbook_uses (
    lesson_id text NOT NULL,
    uses bigint NOT NULL
);
CREATE TABLE public.lessonbook_vectors (
    lesson_id text NOT NULL,
    embedder text NOT NULL,
    part text NOT NULL,
    digest text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.lessonbook_votes (
    user_id text NOT NULL,
    reply_id text NOT NULL,
    lesson_id text NOT NULL,
    at double precision NOT NULL,
    up boolean NOT NULL,
    wrong boolean NOT NULL
);
INSERT INTO public.lessonbook_changes VALUES ('8992a824adeda2e', 6);
INSERT INTO public.lessonbook_changes VALUES ('e45b4a224c9536f', 9);
INSERT INTO public.lessonbook_changes VALUES ('dc668fced77c85e', 13);
INSERT INTO public.lessonbook_changes VALUES ('834ee53eaaae254', 15);
INSERT INTO public.lessonbook_changes VALUES ('2e71acfb7e423f7', 17);
INSERT INTO public.lessonbook_changes VALUES ('09902064a085b6d', 18);
INSERT INTO public.lessonbook_changes VALUES ('1ecc00ed40efa76', 20);
INSERT INTO public.lessonbook_changes VALUES ('275ffd06dee3cef', 22);
INSERT INTO public.lessonbook_changes VALUES ('56043b9bcde82ae', 24);
INSERT INTO public.lessonbook_changes VALUES ('096076069afdbda', 26);
INSERT INTO public.lessonbook_changes VALUES ('56d54057ceced99', 27);
INSERT INTO public.lessonbook_changes VALUES ('1f58a1b61d1f0a9', 29);
INSERT INTO public.lessonbook_changes VALUES ('a1bfaf6bd53a682', 31);
INSERT INTO public.lessonbook_changes VALUES ('1429b5dfff0325e', 33);
INSERT INTO public.lessonbook_changes VALUES ('c16c067158154ac', 37);
INSERT INTO public.lessonbook_changes VALUES ('7198fd3410e20f4', 38);
INSERT INTO public.lessonbook_changes VALUES ('7970ae7427d0fc2', 42);
INSERT INTO public.lessonbook_changes VALUES ('448d95a94bd0f18', 43);
INSERT INTO public.lessonbook_changes VALUES ('30abfc22b001a8f', 44);
INSERT INTO public.lessonbook_changes VALUES ('6fc8e9b3188b0cd', 45);
INSERT INTO public.lessonbook_changes VALUES ('6ff4ff0b00c799c', 47);
INSERT INTO public.lessonbook_changes VALUES ('efafc0457d0518a', 48);
INSERT INTO public.lessonbook_changes VALUES ('105f4a9b53aaaec', 50);
INSERT INTO public.lessonbook_changes VALUES ('949a8332e0470d7', 51);
INSERT INTO public.lessonbook_changes VALUES ('a32166589f7c779', 52);
INSERT INTO public.lessonbook_changes VALUES ('9a273569fa5a339', 55);
INSERT INTO public.lessonbook_changes VALUES ('887fd7b6dd1a41d', 57);
INSERT INTO public.lessonbook_changes VALUES ('37890ccb34f326f', 60);
INSERT INTO public.lessonbook_changes VALUES ('a0a46fc7e8958a5', 61);
INSERT INTO public.lessonbook_changes VALUES ('17828068429061b', 62);
INSERT INTO public.lessonbook_changes VALUES ('e9cf3d238952fc6', 63);
INSERT INTO public.lessonbook_comments VALUES ('cat', 'reply-1', '4dd351441fe5f3ade9904889957c3e57', '887fd7b6dd1a41d');
INSERT INTO public.lessonbook_comments VALUES ('cat', 'reply-2', '87e1315329cf22c9ce1432d1626cbbb1', '37890ccb34f326f');
INSERT INTO public.lessonbook_cues VALUES ('f42d04e01dc5a97', '8992a824adeda2e', '', 'trigger', 'Write the shipping label with the parcel weight', '', '', 0);
INSERT INTO public.lessonbook_cues VALUES ('456047f63d6b0e1', '8992a824adeda2e', 'cat', 'narrow', 'Write the shipping label with the parcel weight', '', '5c173310eb5ef0f', 0);
INSERT INTO public.lessonbook_cues VALUES ('76f459cbc368f3f', 'e45b4a224c9536f', 'ann', 'trigger', 'Book my travel to Kestrel Ltd', '', '', 0);
INSERT INTO public.lessonbook_cues VALUES ('0f15ae3c7681a63', 'dc668fced77c85e', 'ann', 'trigger', 'Make an invoice for the consulting work', 'ff8b8d13-1097-4be2-a264-5bbfba88ec1f', 'f223416c-23de-4a26-9dd9-c1a8bddb4fcd', 0);
INSERT INTO public.lessonbook_cues VALUES ('50a47d432a43a57', 'dc668fced77c85e', 'ann', 'widen', 'Make an invoice for the consulting work in March', 'b17ad448-97bc-4c60-87d6-2565029eed96', 'c83d3c60-a5b0-4313-9bea-7ea8ab39b104', 0);
INSERT INTO public.lessonbook_cues VALUES ('3c46ebab5c33026', 'dc668fced77c85e', 'ann', 'widen', 'Make an invoice for the consulting work in March', '87ffee10-b562-46d0-ad92-9337b53204c2', '84868c23-df95-493e-9112-f5b1d8215c04', 1);
INSERT INTO public.lessonbook_cues VALUES ('cc07b3916adf1aa', '834ee53eaaae254', 'bob', 'trigger', '提取发票日期', '', '', 0);
INSERT INTO public.lessonbook_cues VALUES ('3580e5ded8a9cd7', '1429b5dfff0325e', '', 'trigger', 'extraction: no answer in 30 s', '', '', 0);
INSERT INTO public.lessonbook_cues VALUES ('b3b70a5e1dc623a', '9a273569fa5a339', 'cat', 'trigger', 'Name the release', 'chat-1', 'reply-1', 0);
INSERT INTO public.lessonbook_cues VALUES ('1efed8de6355870', '887fd7b6dd1a41d', 'cat', 'trigger', 'Name the release', 'chat-1', 'reply-1', 0);
INSERT INTO public.lessonbook_cues VALUES ('8d8ecc5bae7acdb', '37890ccb34f326f', 'cat', 'trigger', 'Write a poem', 'chat-1', 'reply-2', 0);
INSERT INTO public.lessonbook_cues VALUES ('17828068429061b', '17828068429061b', 'eve', 'trigger', 'Translate the menu', 'chat-2', 'reply-3', 0);
INSERT INTO public.lessonbook_episode_changes VALUES (1, 'fb4c91f02bda24e');
INSERT INTO public.lessonbook_episode_changes VALUES (2, '327048c559b3e79');
INSERT INTO public.lessonbook_episode_changes VALUES (3, '604e4afe2533e00');
INSERT INTO public.lessonbook_episode_changes VALUES (4, '1ef18dd2759cdf9');
INSERT INTO public.lessonbook_episode_changes VALUES (5, '1ef18dd2759cdf9');
INSERT INTO public.lessonbook_episode_vectors VALUES ('fb4c91f02bda24e', 'words', '\x00000000000096340000000091370000000000009634000000000000963491370000000000000000000000000000000000000000913700000000000000009634');
INSERT INTO public.lessonbook_episodes VALUES ('fb4c91f02bda24e', '', 'Deploy the app', 'fail', '["ran deploy.sh", {"exit": 1}]', 'Needs a role', '["ops"]', 1798217030.8910344, 1);
INSERT INTO public.lessonbook_episodes VALUES ('327048c559b3e79', 'ann', 'Tidy the logs', 'success', '[]', '', '[]', 1798217034.6245394, 2);
INSERT INTO public.lessonbook_episodes VALUES ('604e4afe2533e00', 'bob', 'Rotate the keys', 'partial', '[]', '', '[]', 1798217034.6385236, 3);
INSERT INTO public.lessonbook_errors VALUES ('2871f0240ca8430', 'alpha', 'extraction', 'TimeoutError', 'no answer in 30 s', 1798217034.5380197, 'Split the document.', '1429b5dfff0325e', '', 'library', '');
INSERT INTO public.lessonbook_errors VALUES ('b08849dd5b3a7fb', 'alpha', 'extraction', 'TimeoutError', 'no answer in 60 s', 1798217034.586988, '', NULL, '', 'library', '');
INSERT INTO public.lessonbook_errors VALUES ('9d1e67e5026da3b', 'alpha', 'extraction', 'TimeoutError', 'no answer in 60 s', 1798217034.5973954, '', NULL, '', 'library', '');
INSERT INTO public.lessonbook_errors VALUES ('763feeec559943b', 'beta', 'code', '', 'forgot the imports', 1798217034.6099362, '', NULL, 'ann', 'library', '');
INSERT INTO public.lessonbook_evidence VALUES ('56043b9bcde82ae', 0, 1, 0, 1, 0, 1, 1798217033.558135);
INSERT INTO public.lessonbook_evidence VALUES ('8992a824adeda2e', 0, 1, 0, 1, 0, 1, 1798217030.5660455);
INSERT INTO public.lessonbook_evidence VALUES ('096076069afdbda', 0, 9, 0, 8.999999841654178, 0, 0.9999999824060198, 1798217034.302397);
INSERT INTO public.lessonbook_evidence VALUES ('2e71acfb7e423f7', 3, 0, 2.9999999894825162, 0, 2.9999999894825162, 0, 1798217033.761472);
INSERT INTO public.lessonbook_evidence VALUES ('dc668fced77c85e', 2, 1, 1.9999999819990404, 1, 1.9999999819990404, 1, 1798217033.0023136);
INSERT INTO public.lessonbook_evidence VALUES ('56d54057ceced99', 0, 1, 0, 1, 0, 1, 1798217034.413342);
INSERT INTO public.lessonbook_history VALUES ('8992a824adeda2e', 1, 1798217030.2853842, 'taught', 'Give shipping weights in kilograms.', '');
INSERT INTO public.lessonbook_history VALUES ('8992a824adeda2e', 2, 1798217030.3777516, 'examples written', 'Give shipping weights in kilograms.', '');
INSERT INTO public.lessonbook_history VALUES ('e45b4a224c9536f', 1, 1798217031.0290115, 'taught', 'Book travel in second class.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('e45b4a224c9536f', 2, 1798217031.6864774, 'examples written', 'Book travel in second class.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('dc668fced77c85e', 1, 1798217032.6844254, 'taught', 'Invoices are in EUR, never USD.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('834ee53eaaae254', 1, 1798217033.1797082, 'taught', '发票日期用ISO格式', 'bob');
INSERT INTO public.lessonbook_history VALUES ('2e71acfb7e423f7', 1, 1798217033.2644188, 'taught', 'Be brief.', '');
INSERT INTO public.lessonbook_history VALUES ('2e71acfb7e423f7', 2, 1798217033.2886782, 'edited', 'Be very brief.', '');
INSERT INTO public.lessonbook_history VALUES ('09902064a085b6d', 1, 1798217033.3541377, 'taught', '=SUM() cells say "total", then
the amount.', 'cat');
INSERT INTO public.lessonbook_history VALUES ('1ecc00ed40efa76', 1, 1798217033.3860745, 'taught', 'Sign letters with the team''s name.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('1ecc00ed40efa76', 2, 1798217033.407725, 'paused', 'Sign letters with the team''s name.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('275ffd06dee3cef', 1, 1798217033.4324875, 'taught', 'Slides use the dark theme.', '');
INSERT INTO public.lessonbook_history VALUES ('275ffd06dee3cef', 2, 1798217033.4659057, 'paused', 'Slides use the dark theme.', '');
INSERT INTO public.lessonbook_history VALUES ('56043b9bcde82ae', 1, 1798217033.4823294, 'taught', 'Passwords rotate monthly.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('56043b9bcde82ae', 2, 1798217033.570871, 'paused', 'Passwords rotate monthly.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('096076069afdbda', 1, 1798217033.61939, 'taught', 'Recipes use cups.', 'dan');
INSERT INTO public.lessonbook_history VALUES ('096076069afdbda', 2, 1798217034.3117702, 'paused', 'Recipes use cups.', 'dan');
INSERT INTO public.lessonbook_history VALUES ('56d54057ceced99', 1, 1798217034.3710423, 'taught', 'Maps point north.', '');
INSERT INTO public.lessonbook_history VALUES ('1f58a1b61d1f0a9', 1, 1798217034.4607015, 'taught', 'Use tabs.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('1f58a1b61d1f0a9', 2, 1798217034.4844573, 'deleted', 'Use tabs.', 'ann');
INSERT INTO public.lessonbook_history VALUES ('a1bfaf6bd53a682', 1, 1798217034.5129397, 'taught', 'Use semicolons.', '');
INSERT INTO public.lessonbook_history VALUES ('a1bfaf6bd53a682', 2, 1798217034.520707, 'deleted', 'Use semicolons.', '');
INSERT INTO public.lessonbook_history VALUES ('1429b5dfff0325e', 1, 1798217034.5451374, 'taught', 'Extract from one page at a time.', '');
INSERT INTO public.lessonbook_history VALUES ('7198fd3410e20f4', 1, 1798217034.6655564, 'taught', 'Quotes are valid for 30 days.', 'bob');
INSERT INTO public.lessonbook_history VALUES ('7198fd3410e20f4', 2, 1798217034.7425869, 'approved', 'Quotes are valid for 30 days.', '');
INSERT INTO public.lessonbook_history VALUES ('448d95a94bd0f18', 1, 1798217034.7929423, 'taught', 'Meetings start at nine.', 'bob');
INSERT INTO public.lessonbook_history VALUES ('448d95a94bd0f18', 2, 1798217034.8813944, 'approved', 'Meetings start at nine.', '');
INSERT INTO public.lessonbook_history VALUES ('30abfc22b001a8f', 1, 1798217034.919494, 'proposed', 'Meetings start at ten.', '');
INSERT INTO public.lessonbook_history VALUES ('6fc8e9b3188b0cd', 1, 1798217034.9427588, 'taught', 'Lunch is at noon.', 'bob');
INSERT INTO public.lessonbook_history VALUES ('6ff4ff0b00c799c', 1, 1798217034.9814315, 'proposed', 'Lunch is at noon.', '');
INSERT INTO public.lessonbook_history VALUES ('6ff4ff0b00c799c', 2, 1798217035.0095737, 'declined', 'Lunch is at noon.', '');
INSERT INTO public.lessonbook_history VALUES ('efafc0457d0518a', 1, 1798217035.0428054, 'taught', 'Fridays are remote.', 'bob');
INSERT INTO public.lessonbook_history VALUES ('105f4a9b53aaaec', 1, 1798217035.0887284, 'proposed', 'Fridays are remote.', '');
INSERT INTO public.lessonbook_history VALUES ('105f4a9b53aaaec', 2, 1798217035.1215363, 'declined', 'Fridays are remote.', '');
INSERT INTO public.lessonbook_history VALUES ('949a8332e0470d7', 1, 1798217035.1572216, 'taught', 'Reports open with a summary.', 'bob');
INSERT INTO public.lessonbook_history VALUES ('a32166589f7c779', 1, 1798217035.1811862, 'proposed', 'Reports open with a summary.', '');
INSERT INTO public.lessonbook_history VALUES ('9a273569fa5a339', 1, 1798217035.2375774, 'taught', 'Use no codenames.', 'cat');
INSERT INTO public.lessonbook_history VALUES ('9a273569fa5a339', 2, 1798217035.3058167, 'deleted', 'Use no codenames.', 'cat');
INSERT INTO public.lessonbook_history VALUES ('887fd7b6dd1a41d', 1, 1798217035.3058167, 'taught', 'Name releases by number.', 'cat');
INSERT INTO public.lessonbook_history VALUES ('37890ccb34f326f', 1, 1798217035.38612, 'taught', 'awful', 'cat');
INSERT INTO public.lessonbook_history VALUES ('37890ccb34f326f', 2, 1798217035.4793408, 'made a draft', 'awful', 'cat');
INSERT INTO public.lessonbook_history VALUES ('a0a46fc7e8958a5', 1, 1798217035.509591, 'taught', 'Cite sources by year.', 'dan');
INSERT INTO public.lessonbook_history VALUES ('17828068429061b', 1, 1798217035.6006665, 'imported', 'Keep dish names in French.', 'eve');
INSERT INTO public.lessonbook_history VALUES ('e9cf3d238952fc6', 1, 1798217035.7727408, 'imported', 'Badges are worn on site.', '');
INSERT INTO public.lessonbook_jobs VALUES ('dc668fced77c85e', '', 1798217032.6844254, 0, 'ann', 'alpha', false, '');
INSERT INTO public.lessonbook_jobs VALUES ('834ee53eaaae254', '', 1798217033.1797082, 0, 'bob', '', false, '');
INSERT INTO public.lessonbook_jobs VALUES ('1429b5dfff0325e', '', 1798217034.5451374, 0, '', 'alpha', false, '');
INSERT INTO public.lessonbook_jobs VALUES ('a32166589f7c779', '', 1798217035.1811862, 0, 'bob', '', false, '');
INSERT INTO public.lessonbook_jobs VALUES ('887fd7b6dd1a41d', '', 1798217035.3058167, 0, 'cat', 'alpha', true, '');
INSERT INTO public.lessonbook_jobs VALUES ('a0a46fc7e8958a5', '', 1798217095.5865188, 1, 'dan', '', false, 'TimeoutError: the model did not answer');
INSERT INTO public.lessonbook_jobs VALUES ('e9cf3d238952fc6', '', 1798217035.7727408, 0, '', '', false, '');
INSERT INTO public.lessonbook_lessons VALUES ('8992a824adeda2e', 'Give shipping weights in kilograms.', '724b84ad467249dff80cd74d327a9547', '', 'everyone', 'active', '', 'stating what a shipment weighs', '["Label this parcel", "How heavy is the shipment?", "Fill in the freight form", "Weigh the pallet"]', '["My diet"]', false, '[]', NULL, 1798217030.2853842, 1798217030.3777516, 1798217030.2853842, 1798217030.2853842);
INSERT INTO public.lessonbook_lessons VALUES ('e45b4a224c9536f', 'Book travel in second class.', '0aec204ca93e507bffd5d52c019ca85e', 'ann', 'private', 'active', '', 'booking travel', '["Book a train to Kestrel Ltd", "Find me a flight", "Plan the trip to the Kestrel office", "Reserve seats for Monday"]', '["Train the model"]', false, '[]', NULL, 1798217031.0290115, 1798217031.6864774, 1798217031.0290115, 1798217031.0290115);
INSERT INTO public.lessonbook_lessons VALUES ('dc668fced77c85e', 'Invoices are in EUR, never USD.', '0998ae737dc87cb0d2cdbb716a22f2fa', 'ann', 'private', 'active', '', '', '[]', '[]', false, '[]', NULL, 1798217032.6844254, 1798217032.6844254, 1798217032.6844254, 1798217032.6844254);
INSERT INTO public.lessonbook_lessons VALUES ('834ee53eaaae254', '发票日期用ISO格式', 'ef2b2d4840d4b1617692fb9d015d4c98', 'bob', 'private', 'active', '', '', '[]', '[]', false, '[]', NULL, 1798217033.1797082, 1798217033.1797082, 1798217033.1797082, 1798217033.1797082);
INSERT INTO public.lessonbook_lessons VALUES ('2e71acfb7e423f7', 'Be very brief.', '372816eeb6f0d01171c24230a786f274', '', 'everyone', 'active', '', '', '[]', '[]', true, '["beta"]', NULL, 1798217033.2644188, 1798217033.2886782, 1798217033.2886782, 1798217033.2886782);
INSERT INTO public.lessonbook_lessons VALUES ('09902064a085b6d', '=SUM() cells say "total", then
the amount.', '048abf13078069f13f4f8a655d6ebdf4', 'cat', 'private', 'active', '', 'filling spreadsheets', '["Sum the spreadsheet column"]', '["Sum up the talk"]', false, '[]', NULL, 1798217033.3541377, 1798217033.3541377, 1798217033.3541377, 1798217033.3541377);
INSERT INTO public.lessonbook_lessons VALUES ('1ecc00ed40efa76', 'Sign letters with the team''s name.', '17afa7c146301540f46c398bf32c6455', 'ann', 'private', 'paused', 'Paused by its author.', '', '["Sign this letter"]', '[]', false, '[]', NULL, 1798217033.3860745, 1798217033.407725, 1798217033.3860745, 1798217033.3860745);
INSERT INTO public.lessonbook_lessons VALUES ('275ffd06dee3cef', 'Slides use the dark theme.', '03306b0e1ac2da90ef2cf676fb1958ed', '', 'everyone', 'paused', 'Paused by an admin.', '', '["Design the slides"]', '[]', false, '[]', NULL, 1798217033.4324875, 1798217033.4659057, 1798217033.4324875, 1798217033.4324875);
INSERT INTO public.lessonbook_lessons VALUES ('56043b9bcde82ae', 'Passwords rotate monthly.', '7b9674c67a2996d5a797fa64504ea3ec', 'ann', 'private', 'paused', 'Its author marked it as wrong.', '', '["When do passwords rotate?"]', '[]', false, '[]', NULL, 1798217033.4823294, 1798217033.570871, 1798217033.4823294, 1798217033.4823294);
INSERT INTO public.lessonbook_lessons VALUES ('096076069afdbda', 'Recipes use cups.', '0eaa609b0eeac4ab28976cbdfab9dfc6', 'dan', 'private', 'paused', 'Replies with it were rated clearly worse than replies without it.', '', '["Give me pancake recipes"]', '[]', false, '[]', NULL, 1798217033.61939, 1798217034.3117702, 1798217033.61939, 1798217033.61939);
INSERT INTO public.lessonbook_lessons VALUES ('56d54057ceced99', 'Maps point north.', '1a23744bc6bb27d3b073202fbd4e6ae8', '', 'everyone', 'active', '', '', '["Draw the maps"]', '[]', false, '[]', NULL, 1798217034.3710423, 1798217034.3710423, 1798217034.3710423, 1798217034.3710423);
INSERT INTO public.lessonbook_lessons VALUES ('1f58a1b61d1f0a9', 'Use tabs.', '274ce604304bf99bb24a95026c7c1a34', 'ann', 'private', 'deleted', 'Deleted by its author.', '', '["Indent this file"]', '[]', false, '[]', NULL, 1798217034.4607015, 1798217034.4844573, 1798217034.4607015, 1798217034.4607015);
INSERT INTO public.lessonbook_lessons VALUES ('a1bfaf6bd53a682', 'Use semicolons.', 'cd932eada25dd13b8979eed7b3e0e1eb', '', 'everyone', 'deleted', 'Deleted.', '', '["Punctuate this"]', '[]', false, '[]', NULL, 1798217034.5129397, 1798217034.520707, 1798217034.5129397, 1798217034.5129397);
INSERT INTO public.lessonbook_lessons VALUES ('1429b5dfff0325e', 'Extract from one page at a time.', 'fa87b51862df35c0891bde2fd6177aae', '', 'everyone', 'active', '', '', '[]', '[]', false, '[]', NULL, 1798217034.5451374, 1798217034.5451374, 1798217034.5451374, 1798217034.5451374);
INSERT INTO public.lessonbook_lessons VALUES ('7198fd3410e20f4', 'Quotes are valid for 30 days.', 'e051106039a78478efc827456721a514', 'bob', 'group:sales', 'active', '', '', '["Write quotes for the client"]', '[]', false, '[]', NULL, 1798217034.6655564, 1798217034.7425869, 1798217034.6655564, 1798217034.6655564);
INSERT INTO public.lessonbook_lessons VALUES ('105f4a9b53aaaec', 'Fridays are remote.', '17a6c4e087030f161783ef10872e85f7', 'bob', 'everyone', 'declined', '', '', '[]', '[]', false, '[]', 'efafc0457d0518a', 1798217035.0887284, 1798217035.1215363, 1798217035.0428054, 1798217035.0428054);
INSERT INTO public.lessonbook_lessons VALUES ('448d95a94bd0f18', 'Meetings start at nine.', '025203f6580c1172e0e56c049619477f', 'bob', 'everyone', 'active', '', '', '["Schedule the meetings"]', '[]', false, '[]', NULL, 1798217034.7929423, 1798217034.8813944, 1798217034.7929423, 1798217034.7929423);
INSERT INTO public.lessonbook_lessons VALUES ('30abfc22b001a8f', 'Meetings start at ten.', '965a64b4f0f3154020f1359ad865ae5c', 'bob', 'everyone', 'proposed', '', '', '["Schedule the meetings"]', '[]', false, '[]', '448d95a94bd0f18', 1798217034.919494, 1798217034.919494, 1798217034.7929423, 1798217034.7929423);
INSERT INTO public.lessonbook_lessons VALUES ('6fc8e9b3188b0cd', 'Lunch is at noon.', '3cb7266849b6221201ffa9d3565ed7c0', 'bob', 'private', 'active', '', '', '["Order lunch"]', '[]', false, '[]', NULL, 1798217034.9427588, 1798217034.9427588, 1798217034.9427588, 1798217034.9427588);
INSERT INTO public.lessonbook_lessons VALUES ('6ff4ff0b00c799c', 'Lunch is at noon.', '3cb7266849b6221201ffa9d3565ed7c0', 'bob', 'everyone', 'declined', 'Only some teams do.', '', '[]', '[]', false, '[]', '6fc8e9b3188b0cd', 1798217034.9814315, 1798217035.0095737, 1798217034.9427588, 1798217034.9427588);
INSERT INTO public.lessonbook_lessons VALUES ('efafc0457d0518a', 'Fridays are remote.', '17a6c4e087030f161783ef10872e85f7', 'bob', 'private', 'active', '', '', '["Plan my Fridays"]', '[]', false, '[]', NULL, 1798217035.0428054, 1798217035.0428054, 1798217035.0428054, 1798217035.0428054);
INSERT INTO public.lessonbook_lessons VALUES ('949a8332e0470d7', 'Reports open with a summary.', '6219cee21ebeb96b7eaed1380834c812', 'bob', 'private', 'active', '', '', '["Write the reports"]', '[]', false, '[]', NULL, 1798217035.1572216, 1798217035.1572216, 1798217035.1572216, 1798217035.1572216);
INSERT INTO public.lessonbook_lessons VALUES ('a32166589f7c779', 'Reports open with a summary.', '6219cee21ebeb96b7eaed1380834c812', 'bob', 'everyone', 'proposed', '', '', '[]', '[]', false, '[]', '949a8332e0470d7', 1798217035.1811862, 1798217035.1811862, 1798217035.1572216, 1798217035.1572216);
INSERT INTO public.lessonbook_lessons VALUES ('9a273569fa5a339', 'Use no codenames.', '25c049b0c146ef2e5bcbee874289fd39', 'cat', 'private', 'deleted', 'Its comment changed.', '', '[]', '[]', false, '[]', NULL, 1798217035.2375774, 1798217035.3058167, 1798217035.2375774, 1798217035.2375774);
INSERT INTO public.lessonbook_lessons VALUES ('887fd7b6dd1a41d', 'Name releases by number.', '4dd351441fe5f3ade9904889957c3e57', 'cat', 'private', 'active', '', '', '[]', '[]', false, '[]', NULL, 1798217035.3058167, 1798217035.3058167, 1798217035.3058167, 1798217035.3058167);
INSERT INTO public.lessonbook_lessons VALUES ('37890ccb34f326f', 'awful', '87e1315329cf22c9ce1432d1626cbbb1', 'cat', 'private', 'draft', 'This comment does not say what to do next time. Edit it to make it a lesson.', '', '[]', '[]', false, '[]', NULL, 1798217035.38612, 1798217035.4793408, 1798217035.38612, 1798217035.38612);
INSERT INTO public.lessonbook_lessons VALUES ('a0a46fc7e8958a5', 'Cite sources by year.', 'e2072dbabde3496eb647bb9b2557deae', 'dan', 'private', 'active', '', '', '[]', '[]', false, '[]', NULL, 1798217035.509591, 1798217035.509591, 1798217035.509591, 1798217035.509591);
INSERT INTO public.lessonbook_lessons VALUES ('17828068429061b', 'Keep dish names in French.', '1c1a61b0686dde4d2c2d09478f0d8c01', 'eve', 'private', 'draft', 'From a thumbs-down comment in Open WebUI.', '', '[]', '[]', false, '[]', NULL, 1798217035.6006665, 1798217035.6006665, 1798217035.6006665, 1798217035.6006665);
INSERT INTO public.lessonbook_lessons VALUES ('e9cf3d238952fc6', 'Badges are worn on site.', 'ff29573d21da6259a5d5d9607e48ff94', '', 'everyone', 'proposed', '', '', '[]', '[]', false, '[]', NULL, 1798217035.7727408, 1798217035.7727408, 1798217035.7727408, 1798217035.7727408);
INSERT INTO public.lessonbook_meta VALUES ('format', '1');
INSERT INTO public.lessonbook_meta VALUES ('version:filter_lessons.py', '"1.0.0"');
INSERT INTO public.lessonbook_meta VALUES ('version:action_feedback.py', '"1.0.0"');
INSERT INTO public.lessonbook_meta VALUES ('settings', '{"top_k": 4, "min_relevance": 0.5, "min_confidence": 0.0, "pause_certainty": 0.95, "max_chars": 5000, "known_issue_threshold": 3, "half_life_days": 120.0, "holdout": 0.0, "keep_unrated_days": 30, "redact_credentials": true, "redact_emails": true, "redact_patterns": "ACME-\\d+", "expansion": true, "expansion_model": ""}');
INSERT INTO public.lessonbook_meta VALUES ('totals_half_life', '120.0');
INSERT INTO public.lessonbook_mutes VALUES ('bob', '8992a824adeda2e');
INSERT INTO public.lessonbook_mutes VALUES ('', '56d54057ceced99');
INSERT INTO public.lessonbook_mutes VALUES ('ann', '56d54057ceced99');
INSERT INTO public.lessonbook_notices VALUES ('dan', '096076069afdbda', 'The lesson “Recipes use cups.” is paused. Replies with it were rated clearly worse than replies without it. You can restore it on the Lessons page.');
INSERT INTO public.lessonbook_notices VALUES ('bob', '7198fd3410e20f4', 'Your lesson “Quotes are valid for 30 days.” is now shared.');
INSERT INTO public.lessonbook_notices VALUES ('bob', '448d95a94bd0f18', 'Your lesson “Meetings start at nine.” is now shared.');
INSERT INTO public.lessonbook_notices VALUES ('bob', '6fc8e9b3188b0cd', 'An admin declined to share “Lunch is at noon.”. Only some teams do.');
INSERT INTO public.lessonbook_notices VALUES ('bob', 'efafc0457d0518a', 'An admin declined to share “Fridays are remote.”.');
INSERT INTO public.lessonbook_notices VALUES ('cat', '37890ccb34f326f', 'Your comment did not say what to do next time, so it is a draft on the Lessons page.');
INSERT INTO public.lessonbook_notices VALUES ('*admins', 'review', '3 lessons wait for your review on the Lessons page.');
INSERT INTO public.lessonbook_ratings VALUES ('bob', 'b4af0da63b15e76', false, 'too_verbose', '{"8992a824adeda2e": "wrong"}', 1798217030.588667, '', '', true, '', '["8992a824adeda2e"]');
INSERT INTO public.lessonbook_ratings VALUES ('cat', '5c173310eb5ef0f', false, 'too_verbose', '{"8992a824adeda2e": "did_not_apply"}', 1798217030.7325664, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', '0e686f5f3801704', false, 'too_verbose', '{"8992a824adeda2e": "ignored"}', 1798217030.8768144, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('ann', 'f223416c-23de-4a26-9dd9-c1a8bddb4fcd', false, '', '{}', 1798217032.6019356, 'ff8b8d13-1097-4be2-a264-5bbfba88ec1f', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('ann', 'c83d3c60-a5b0-4313-9bea-7ea8ab39b104', true, '', '{}', 1798217032.8525286, 'b17ad448-97bc-4c60-87d6-2565029eed96', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('ann', '84868c23-df95-493e-9112-f5b1d8215c04', true, '', '{}', 1798217032.9294665, '87ffee10-b562-46d0-ad92-9337b53204c2', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('ann', 'a2c920ea-efe6-48a2-bfc0-be7c991a3bbf', false, '', '{}', 1798217033.0207055, '927cf413-8526-4879-847a-138b04ac1ac4', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('ann', '19d1e851fce7098', false, '', '{"56043b9bcde82ae": "wrong"}', 1798217033.570871, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', '9a9a80520d21f70', true, '', '{}', 1798217033.670793, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', 'c51ac3f998cfbb6', true, '', '{}', 1798217033.712513, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', '04c701c56138ea8', true, '', '{}', 1798217033.7655761, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', '43984fba95bdd58', false, '', '{}', 1798217033.80928, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', '32e67d6b78c7dd3', false, '', '{}', 1798217033.8710306, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', '7a72256fc2dcac7', false, '', '{}', 1798217033.9256663, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', 'ddc7818e38a7925', false, '', '{}', 1798217033.9776428, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', '99c147ab42abebd', false, '', '{}', 1798217034.0344079, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', 'fdcb1694c7ca4c5', false, '', '{}', 1798217034.0947263, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', 'aa8db9b5ff276c4', false, '', '{}', 1798217034.164944, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', '14acba2f2377929', false, '', '{}', 1798217034.2374566, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('dan', 'c06a69d3aa282c7', false, '', '{}', 1798217034.3117702, '', '', true, '', '[]');
INSERT INTO public.lessonbook_ratings VALUES ('', '8875f319fbac897', false, '', '{"56d54057ceced99": "wrong"}', 1798217034.4205499, '', '', true, '', '["56d54057ceced99"]');
INSERT INTO public.lessonbook_ratings VALUES ('eve', 'reply-3', false, 'not_helpful', '{}', 1798217035, 'chat-2', 'feedback-1', true, '', '[]');
INSERT INTO public.lessonbook_replies VALUES ('b4af0da63b15e76', 'bob', 'alpha', 'writing', '', 1798217030.5660455, '[["8992a824adeda2e", 0.8529810162264385, "similar meaning and words", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('5c173310eb5ef0f', 'cat', 'alpha', 'writing', '', 1798217030.7260737, '[["8992a824adeda2e", 0.8529810162264385, "similar meaning and words", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('0e686f5f3801704', 'dan', 'alpha', 'writing', '', 1798217030.8691635, '[["8992a824adeda2e", 0.8529810162264385, "similar meaning and words", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('f223416c-23de-4a26-9dd9-c1a8bddb4fcd', 'ann', 'alpha', 'general', 'ff8b8d13-1097-4be2-a264-5bbfba88ec1f', 1798217032.5092146, '[]', true);
INSERT INTO public.lessonbook_replies VALUES ('c83d3c60-a5b0-4313-9bea-7ea8ab39b104', 'ann', 'alpha', 'general', 'b17ad448-97bc-4c60-87d6-2565029eed96', 1798217032.8214104, '[["dc668fced77c85e", 0.8129044632924108, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('84868c23-df95-493e-9112-f5b1d8215c04', 'ann', 'alpha', 'general', '87ffee10-b562-46d0-ad92-9337b53204c2', 1798217032.913961, '[["dc668fced77c85e", 0.8441987134435844, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('a2c920ea-efe6-48a2-bfc0-be7c991a3bbf', 'ann', 'alpha', 'general', '927cf413-8526-4879-847a-138b04ac1ac4', 1798217033.0023136, '[["dc668fced77c85e", 0.8441987134435844, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('10efe774-5f56-4fed-b386-d07fa37ac00d', 'ann', 'alpha', 'general', '021b502b-ee09-4c1c-97e6-f73bb0f4b8e7', 1798217033.0900393, '[["dc668fced77c85e", 0.8441987134435844, "words in common", false, false]]', false);
INSERT INTO public.lessonbook_replies VALUES ('19d1e851fce7098', 'ann', 'alpha', 'general', '', 1798217033.558135, '[["56043b9bcde82ae", 0.8026106218095972, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('9a9a80520d21f70', 'dan', 'beta', 'general', '', 1798217033.658033, '[["2e71acfb7e423f7", 1.0, "it always applies", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('c51ac3f998cfbb6', 'dan', 'beta', 'general', '', 1798217033.707592, '[["2e71acfb7e423f7", 1.0, "it always applies", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('04c701c56138ea8', 'dan', 'beta', 'general', '', 1798217033.761472, '[["2e71acfb7e423f7", 1.0, "it always applies", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('43984fba95bdd58', 'dan', 'alpha', 'general', '', 1798217033.803694, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('32e67d6b78c7dd3', 'dan', 'alpha', 'general', '', 1798217033.862515, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('7a72256fc2dcac7', 'dan', 'alpha', 'general', '', 1798217033.9121394, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('ddc7818e38a7925', 'dan', 'alpha', 'general', '', 1798217033.9750874, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('99c147ab42abebd', 'dan', 'alpha', 'general', '', 1798217034.022951, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('fdcb1694c7ca4c5', 'dan', 'alpha', 'general', '', 1798217034.0876446, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('aa8db9b5ff276c4', 'dan', 'alpha', 'general', '', 1798217034.1541371, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('14acba2f2377929', 'dan', 'alpha', 'general', '', 1798217034.2324927, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('c06a69d3aa282c7', 'dan', 'alpha', 'general', '', 1798217034.302397, '[["096076069afdbda", 0.7803260345480099, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('8875f319fbac897', '', 'alpha', 'general', '', 1798217034.413342, '[["56d54057ceced99", 0.7657072046124964, "words in common", false, false]]', true);
INSERT INTO public.lessonbook_replies VALUES ('reply-3', 'eve', 'alpha', 'translation', 'chat-2', 1798217035, '[]', true);
INSERT INTO public.lessonbook_signs VALUES ('bob', 'rating:b4af0da63b15e76', 'alpha', 'writing', 1798217030.5660455, 1, 'too_verbose', 'reporters');
INSERT INTO public.lessonbook_signs VALUES ('cat', 'rating:5c173310eb5ef0f', 'alpha', 'writing', 1798217030.7260737, 1, 'too_verbose', 'reporters');
INSERT INTO public.lessonbook_signs VALUES ('dan', 'rating:0e686f5f3801704', 'alpha', 'writing', 1798217030.8691635, 1, 'too_verbose', 'reporters');
INSERT INTO public.lessonbook_signs VALUES ('ann', 'rating:c83d3c60-a5b0-4313-9bea-7ea8ab39b104', 'alpha', 'general', 1798217032.8214104, 1, '', 'reporters');
INSERT INTO public.lessonbook_signs VALUES ('ann', 'rating:84868c23-df95-493e-9112-f5b1d8215c04', 'alpha', 'general', 1798217032.913961, 1, '', 'reporters');
INSERT INTO public.lessonbook_signs VALUES ('dan', 'rating:9a9a80520d21f70', 'beta', 'general', 1798217033.658033, 1, '', 'reporters');
INSERT INTO public.lessonbook_signs VALUES ('dan', 'rating:c51ac3f998cfbb6', 'beta', 'general', 1798217033.707592, 1, '', 'reporters');
INSERT INTO public.lessonbook_signs VALUES ('dan', 'rating:04c701c56138ea8', 'beta', 'general', 1798217033.761472, 1, '', 'reporters');
INSERT INTO public.lessonbook_signs VALUES ('', 'error:2871f0240ca8430', 'alpha', 'extraction', 1798217034.5380197, 1, 'TimeoutError', 'everyone');
INSERT INTO public.lessonbook_signs VALUES ('', 'error:b08849dd5b3a7fb', 'alpha', 'extraction', 1798217034.586988, 1, 'TimeoutError', 'everyone');
INSERT INTO public.lessonbook_signs VALUES ('', 'error:9d1e67e5026da3b', 'alpha', 'extraction', 1798217034.5973954, 1, 'TimeoutError', 'everyone');
INSERT INTO public.lessonbook_signs VALUES ('ann', 'error:763feeec559943b', 'beta', 'code', 1798217034.6099362, 1, 'forgot the imports', 'own');
INSERT INTO public.lessonbook_signs VALUES ('eve', 'rating:reply-3', 'alpha', 'translation', 1798217035, 1, 'not_helpful', 'reporters');
INSERT INTO public.lessonbook_tallies VALUES ('domain:general', 'alpha', '', 0, 1, 0, 1, 1798217034.413342);
INSERT INTO public.lessonbook_tallies VALUES ('lesson:56d54057ceced99', 'alpha', '', 0, 1, 0, 1, 1798217034.413342);
INSERT INTO public.lessonbook_tallies VALUES ('all', 'alpha', 'eve', 0, 1, 0, 1, 1798217035);
INSERT INTO public.lessonbook_tallies VALUES ('domain:translation', 'alpha', 'eve', 0, 1, 0, 1, 1798217035);
INSERT INTO public.lessonbook_tallies VALUES ('all', 'alpha', 'bob', 0, 1, 0, 1, 1798217030.5660455);
INSERT INTO public.lessonbook_tallies VALUES ('domain:writing', 'alpha', 'bob', 0, 1, 0, 1, 1798217030.5660455);
INSERT INTO public.lessonbook_tallies VALUES ('lesson:8992a824adeda2e', 'alpha', 'bob', 0, 1, 0, 1, 1798217030.5660455);
INSERT INTO public.lessonbook_tallies VALUES ('all', 'alpha', 'cat', 0, 1, 0, 1, 1798217030.7260737);
INSERT INTO public.lessonbook_tallies VALUES ('domain:writing', 'alpha', 'cat', 0, 1, 0, 1, 1798217030.7260737);
INSERT INTO public.lessonbook_tallies VALUES ('all', 'alpha', 'dan', 0, 10, 0, 9.999999612127187, 1798217034.302397);
INSERT INTO public.lessonbook_tallies VALUES ('domain:writing', 'alpha', 'dan', 0, 1, 0, 1, 1798217030.8691635);
INSERT INTO public.lessonbook_tallies VALUES ('all', 'alpha', 'ann', 2, 3, 1.999999907680746, 2.9999998927158344, 1798217033.558135);
INSERT INTO public.lessonbook_tallies VALUES ('domain:general', 'alpha', 'ann', 2, 3, 1.999999907680746, 2.9999998927158344, 1798217033.558135);
INSERT INTO public.lessonbook_tallies VALUES ('lesson:dc668fced77c85e', 'alpha', 'ann', 2, 1, 1.9999999819990404, 1, 1798217033.0023136);
INSERT INTO public.lessonbook_tallies VALUES ('lesson:56043b9bcde82ae', 'alpha', 'ann', 0, 1, 0, 1, 1798217033.558135);
INSERT INTO public.lessonbook_tallies VALUES ('all', 'beta', 'dan', 3, 0, 2.9999999894825162, 0, 1798217033.761472);
INSERT INTO public.lessonbook_tallies VALUES ('domain:general', 'beta', 'dan', 3, 0, 2.9999999894825162, 0, 1798217033.761472);
INSERT INTO public.lessonbook_tallies VALUES ('lesson:2e71acfb7e423f7', 'beta', 'dan', 3, 0, 2.9999999894825162, 0, 1798217033.761472);
INSERT INTO public.lessonbook_tallies VALUES ('domain:general', 'alpha', 'dan', 0, 9, 0, 8.999999841654178, 1798217034.302397);
INSERT INTO public.lessonbook_tallies VALUES ('lesson:096076069afdbda', 'alpha', 'dan', 0, 9, 0, 8.999999841654178, 1798217034.302397);
INSERT INTO public.lessonbook_tallies VALUES ('all', 'alpha', '', 0, 1, 0, 1, 1798217034.413342);
INSERT INTO public.lessonbook_uses VALUES ('8992a824adeda2e', 3);
INSERT INTO public.lessonbook_uses VALUES ('dc668fced77c85e', 4);
INSERT INTO public.lessonbook_uses VALUES ('56043b9bcde82ae', 1);
INSERT INTO public.lessonbook_uses VALUES ('2e71acfb7e423f7', 3);
INSERT INTO public.lessonbook_uses VALUES ('096076069afdbda', 9);
INSERT INTO public.lessonbook_uses VALUES ('56d54057ceced99', 1);
INSERT INTO public.lessonbook_vectors VALUES ('*everyday', 'words', '', '9ea6f0492705fc07985e7590', '\x000000000000000000000000000000000000000000000000a839000000000000000000000000000000000000a8390000000000000000000000000000000000000000000000009e38000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000009e38000000009e380000000000000000000000000000003800000000003800000000000000000000000000000000000000000000000000380000000000000000000000000038000000009e3800000000000000000000000000009e3800000000000000000000000000000000000000000000000000009e3800000000000000000000000000000000000000009e3800000000000000009e380000000000000000000000000000000000000000000000000000000000000000000000009e38000000000000000000000000000000000038000000000000000000000000000000000000000000000000000000000000003800000000000000380000000000000000003800000000000000000000000088360000000000000000000000000000000000008836000088360000000000008836000000008836883600000000000000000000000000000000000000000000003800380038000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003800000000003800000000003800000000000000000000000000000000000000000038000000000038000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000038000000000000000000000000000000380038000000000000000000000000000000000000003800000000000000000000000000000000000000000000000000009e380000000000009e38000000000000000000009e380000000000000000000000000000000000000000000000000000883a000088360000000088360000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000088360000000000000000000088360000000000000000000000000000000000000000000000008836883600000000883688360000000000000000000000000000000028370000000028372837000000002837000028370000000000000000000000000000000000000000000000000000000000000000000000000000000000000000a835000000000000a8350000000000000000a8350000000000000000a83500000000a835a8350000a83500000000a835000000000000000000000000000000000000003800000000003800000000000000000000000000000000000000000000000000000000000000380000000000000000000000000038000000000000a835a83900000000a8350000000000000000000000000000000000000000000000000000000000000000000000000000a8350000000000000000a835703400000000a83a000000000000000000000000000000000000000000000000000000000000000070340000000000007034000000000000000000000000703455350000553555390000000000000000000000000000000000000000553500000000000000000000000000000000000055350000000000000000000055350000000000000000000088360000883600000000883600000000000088360000000000000000000000008836000000000000000000000000000000000000000088360000a8350000a839a835000000000000000000000000000000000000000000000000000000000000a8350000000000000000000000000000000000000000a835000000000c360c3a000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000c360c3600000000000055390000000000000000000000000000000000005535553500005535000000000000000000000000000055350000553500000000000000000000000000000c3600000c360000000000000000000000000000000000000000000000000c36000000000c3a000000000000000000000000000000000000000000000000000000000000000000005535000055350000000000000000000000000000000055350000000055355539000000000000000000000000000055350000000000000000000000000000000000000000000000000000000000000000000000000000000000002837000000000000283728370000000028370000000028370000000000000c360c3600000000000000000000000000000000000000000c3a0000000000000c360000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000009e3400000000000000009e389e340000000000009e34000000009e380000000000009e340000000000000000000000009e38000000000000000000000000000000000000000000009e349e349e340000000000009e34000000009e349e349e34000000009e3400000000553500000000000055350000000000000000000000000000000055350000000000005535553555350000553500005535000000000000000000005535000000000000000000000c360c360000000000000000000000000c360000000000000c3600000c36000000000000000000000000000000000c36000000000c36000000000000000000000000000000000c3600000c3600000000000000000c36000000000c360c36000000000000000000000c360000000000000000000000000c3600000000000000008836000000008836000000000000000000000000883600000000000000000000000000000000000088368836000000000000883600000000000000000000883688360000000000000000000000000000000000000000883600000000883600000000000000000000883600000000000000000000883600000000000000000000a8350000a835a8350000000000000000000000000000a83900000000000000000000000000000000000000000000000000000000a8350000000000000000a835000000000000a839000000000000000000000000000000000000000000000000a835000000000000a83500000000a83500000000000000000000000000000000000000000000a8350000000000000000000000000000000000000000a8350000000000000000a835a83500000000000000000000a8390000000000000c3600000c360c3600000c3600000000000000000000000000000c3600000c36000000000000000000000000000000000c3600000000000000000000000000000000a835000000000000a8390000000000000000a83500000000000000000000000000000000000000000000000000000000a8350000a835000000000000000000000038003800000000000000000000000000000000000000000000000000000000003800000038000000000000000000000000000000000000000000000000000000000000a83500000000a8390000000000000000000000000000a8350000a83500000000000000000000a83500000000000000000000000000000000000028370000000000000000283728370000283700000000000000000000000000000000000000000000000000002837000000000000000000000000000000000000a83500000000a8350000a839000000000000000000000000a83500000000a8350000000000000000000000000000000000000000000000000000000000000000003800000000000000000000000000000000000000000000000000000000000000000000000000000038000000000038000000000000000000380000000000000000283700000000000000002837000000000000283700000000000000000000000000002837000000000000000000000000000000000000283700000000000000009e349e38000000009e349e34000000000000000000009e349e3400009e340000000000000000000000009e3400000000000000000000000000009e34000000009e3800000000000000009e3800009e3800000000000000000000000000000000000000000000000000000000000000000000000000000000000000002837000000000000000000002837000000000000000000000000000000000000000028370000000000000000000000002837000000000000000028370000000000000000000000000f350000000000000000000000000000000000000000000000000000000000000f39000000000f39000000000000000000000f350000000000000000003800000000000000000000000000000000000000000000000000000000003800000038000000000000000000380000000000000000000000000000000000008836883600000000000000008836883600000000000000008836000000000000000000000000000000000000883600000000000000000000000000000000000000000000000000000000003800000000000000000000000000000000000000000000000000000038000000380000000000000038000000000000000000000c360c3a0000000000000000000000000000000000000c3600000000000000000000000000000000000000000c3600000000000000000000000000000000883600000000000000000000000000000000000000000000000088368836000000000000000000008836000000008836000000000000000088360000000000000f3500000f350000000000000f3900000000000000000f35000000000000000000000000000000000000000000000f3500000f350f350000000000000000000000000000000088368836000088368836883600000000000000000000000000000000000000000000000000000000000000000000883600000000000000000000283300000000283328370000000000000000000028332833000000000000283300000000000000000000283700002833000028330000000000002833000028370000a8350000a835000000000000000000000000000000000000000000000000000000000000000000000000a835a835a8390000000000000000000000000000000000000000d33800000000000000000000d33400000000d3340000000000000000000000000000000000000000000000000000000000000000d3380000d334000000009e38000000000000000000000000000000000000000000000000000000000000000000000000000000009e3800009e38000000000000000000000000000000000000883600000000883600008836000000000000000088360000000088360000000000000000000000008836000000000000000000000000000000000000000000000000000000000c3600000000000000000000000000000000000000000c3a0000000000000000000000000c3600000000000000000c3600000000000000000038000000380000000000000038000000000000000000000000000000000000000000000000000000000038000000000000000000000000000000000000000000000000283700000000000000000000000000000000283700002837000028370000000000000000000000000000000000000000000028370000000000380000003800000038000000000000000000000000000000000038000000000000000000000000000000000000000000000000000000000000000000000000000000380038000000000000003800000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000380000000000000000000000000000000000000000000000000000a839000000000000a835a835000000000000000000000000000000000000a835a835000000000c36000000000c36000000000000000000000000000000000000000000000c3600000c3600000c3600000c3600000000000000000000000000000c360000000000000000883600000000000000000000000000000000000000000000000000000000883688360000000000000000000000000000000000008836883688360000000000000c3600000c36000000000000000000000000000000000c360c3a00000000000000000000000000000000000000000000000000000000000000000000000000000c3a0c36000000000000000000000000000000000000000000000000000000000c3600000000000000000000000000000000000000000c3600000000000000000c360c36000000000c3600000c3600000000000000000c3600000000000000000000000000000000000000000c3600000c360000000000000000000000000000000000000000000000008836000000000000000000008836883600000000883688360000000000008836000000000000000000000000000000000000000000000000000000000000003800000000000000000000000000000000000000000000000000000000003800000000000000000038000000000038000000000000000000000000000000000000000000000000000000000038003800000000000000380000000000000000000000000000003800000000000000000000000000000000000000000000883600000000000000000000000000000000883600000000883600000000000088360000000000000000000000008836883600000000000000000000000000000000883600000000000000000000000000008836000000008836883600000000000000000000000000000000000088368836000000000000000088360000000000008836000000008836000000008836883600000000000000000000000000000000000000008836000000000000000000000000000000000000000088360000000088360000000000008836000088360000000000000000000000000000000000008836000000000000000088360000000000000000000000000000000000000000a83500000000000000000000a8350000a835a835000000000000000000000000a835a83500000000a8350000a83500000000000000000000000000000c3a0000000000000c3600000000000000000c360000000000000000000000000000000000000c360000000000000000000000000000000000000000000000000000a835a835a839a83500000000000000000000000000000000000000000000000000000000a83500000000000000000000000000000000000000000000000000005535553955350000000000000000000055355535000000000000553500000000000000000000000000000000000000000000000000000000000000000000000000000038003800000000000000000000000000000000000000000000000000000000000000380000000000000000000000380000000000000000003800000000000000000000000000000000003800380000003800000000000000000000000000000000000000000000000000000000000000000000000000000000a83900000000a835a83500000000000000000000000000000000a8350000000000000000000000000000000000000000a8350000000000000000000000000c3600000c3600000c3a000000000000000000000000000000000000000000000c3600000000000000000000000000000000000000000000000000009e380000000000000000000000000000000000000000000000009e38000000000000000000009e38000000000000000000000000000000000000000000000000000000000038000000380000000000000000000000000000000000000000000000000000000000000000000000380000000000000000003800000000000000000000000055350000000000005535000055390000000055350000000055350000000000000000000000000000000055350000000000000000000000000000000000000000000047346a3a000000004734000000000000000000000000000000000000473400000000000047340000000000000000000000000000473400000000000000000c360000000000000000000000000000000000000c360000000000000c3600000c360000000000000c3600000c36000000000000000000000c36000000000000283700000000000000000000000000000000000000002837000028370000000000000000000000000000283700000000000000002837000000000000883600000000000088360000883600000000000000000000000000000000000000008836000088360000000000000000000000000000883600000000000000000000000000000000000000000000000000000000000000000000000000000000000028370000283728370000000028370000000000000000000028370000000000000000000000002837000028370000000000000000000000000000000000000000283728370000000000000000000000000000000000002837000000000000000000380000000000000000000000000000000000000000000000000000003800000000000000000038000000000000000000000000000000380000000000000000000000000000000000000000000028370000283700000000000028370000000000000000000028370000000000000000000000000000000028370000000000000000a835a835000000000000000000000000a8350000a8350000000000000000a83500000000000000000000a8350000000000000000a8350000a8350000000000000000283728370000000000000000000000000000000028370000000000002837000000000000283700000000000000000000000000000000000000000c360c360c3a000000000000000000000000000000000000000000000000000000000c3600000000000000000000000000000000000000000000000000000000293629322932293200000000293629362932000000000000293200002932000029320000000000002932000000002932000000002932000029320000293600008b33000000008b37000000008b37000000008b33000000008b338b33000000000000000000008b338b33000000008b3300000000000000008b338b338b3300000000000000000000003800000000000000000000000000000000000000000000000000000000003800000038000000000000000000000000000000000038000000000000000000000000000000000000283700000000283700000000000000002837000000000000000000002837000000000000000000000000000000002837000000000000000000000000000000000000000000000000283728370000000000000000283700002837000000000000000000000000000028370000000000008836000000000000000000000000000000000000000000000000000088360000000088360000000000000000883688360000000000000000000000008836000000002837000000000000283700000000000000000000000000000000000000000000000000002837000000000000000000000000000000002837000000002837000000005535000000000000000000000000000000005535000055350000553900000000000000000000000000000000000055350000000000000000000055350000000000000c3a00000000000000000000000000000000000000000c36000000000000000000000c36000000000000000000000000000000000c360000000000000000000000002837000000000000283700000000000000002837000000000000000000002837283700000000000000000000000000000000000000000000000000000c3a00000000000000000000000000000000000000000c360c3600000000000000000000000000000000000000000000000000000000000000000c36283700000000000000000000283700000000283700000000000028370000000000000000000000000000000000000000000000000000000028370000000000000000283728370000000000000000000000002837000000000000283700000000000000000000000000000000000000000000000000000000000000002837000000000000000000000000000000000000000000000000000028372837000000002837000000000000000000000000283700000000283700000000000000000000000000000000000000009e340000000000000000000000000000000000000000000000000000ee3a00000000000000009e3400009e3400000000000000000000000000000000000000000000000000000000000000000000000000000000283728370000283700002837000000000000000000000000000000000000283700000000883a0000000088360000000000000000000000000000000000000000000000008836000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000028370000283700002837000000002837000000002837000000000000000000000000000000000000000028370000283700000000000000002837000000000000000000000000000000000000283700000000000000002837000000000000000000000000000000000000000000000000000000002837283700000000000000000000000000002837000000000000000000000000000028370000000000000000283700000000000000002837000028370000000000000000283728370000000000000000000000000000000000000000000000000000000000000000000000000000000000002837000028370000000000000000000000000000000000002837000000000000000028370000000000002837000000000000000000002837000000000000000000000000000000000000283700002837000000000000000000000000000000000000283700000000000000000000000000000000000028370000000000000000000028370000883600000000000000000000000000008836883600000000000000008836000000000000000000000000000000000000000088360000883600000000000000000000283700000000000000000000000000000000000000000000000028370000000000000000283700000000000028370000283700000000000000000000000000008836000000000000000000000000000000000000883a883600000000000000000000000000000000000000000000000000000000000000000000000000000000000000008836000000000000000000000000000000000000000000000000883600000000000088360000000000000000883688360000000088360000000000000000883600000000883600000000000000008836000000000000000088368836000000000000000000000000000000000000000088360000000000000000000000000000000000000000000000000000000000000000000000000000a83500000000a835a839a835000000000000000000000000000000000000a835000000380000000000000000000000000000000000000000000000000000000000000000000000000038003800000000000000000000003800000000000000000000a83500000000a835000000000000a83500000000a8390000000000000000000000000000000000000000000000000000a8350000000000000000000000000000000000000000000000000000000000000000000028372837000000002837000000002837000000000000000028370000000000000000000000000000000000000000000000000000a835a83500000000a8350000000000000000000000000000000000000000000000000000a8350000000000000000000000000000a83900000000000000380000000000000000000000380000000000380000000000000000000000000000000000000000000000000038000000000000000000000000000000000c36000000000000000000000000000000000000000000000c360000000000000c3a0000000000000000000000000c3600000000000000000000000000000000000000380000000000000000000000000000000000000000000000380000000000000000000000000038003800000000000000000000000000000000000000008836000000000000000000000000000088368836000000000000883600000000000000008836000000000000000000000000000088360000000000000000000000000000000000009e380000000000009e3800000000000000000000000000009e3800000000000000000000000000000000000000000000000000000000000000000000003800380000000000000000000000000000000000000000003800000000000000000000000000000000000000000000000000000038000000380038000000000000000000000000000000000000000000000000000000000000000000000000000000000000003800000000000000000000000000000038000000380000000000000038000000000000000000000000000000000000000000000000003800000000000000000000000000000000000000000000000000380000000000000000000000000000000000000000000000000000000000000000000000009e389e3800000000000000000000000000000000000000009e380000000000000000000000380000000000000000000000000000000000000038000000380000003800000000000000000000000000000000000000000000000000000000000000000000000000380000000000000000003800000000000000000038000000000000000000000038000000000000000000000000000000000000000000000000000000000000000000000000000000380000003800000000000000000000000000000000000000000038000000000000000000000000000000380000000000000000000000000000000000000000000000000000000000000000000000000000000000009e3800000000000000009e38000000000000000000009e3800000000000000000000000000000000000000000000000000000000000000009e3800009e3800009e3800000000000000000000000000000000000000000000003800000038000000000000000000000038000000000000000000000000000000000000000000000000003800000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000009e389e380000000000000000000000009e380000000000000000000000000000000000000000000000000000000000000000000000009e389e38000000000000000000000000000000009e380000000000000000000000000000000000000000000000002837000028370000000000000000000000000000000000000000000028370000000000000000000028370000000000000000000028370000000000000000000000000000000000000000003800000000000000000000000000380000000000000000000000000000000000000038000000000000003800000000000000000000000000000000000000000000000000009e380000000000000000000000000000000000000000000000000000000000000000000000009e389e380000000000000000000000000000883600000000000000000000000000000000000000008836000000000000000000000000000000000000000000000000883a000000000000000000000000283700000000000028370000000000000000000000000000283700000000283700000000283700000000000000000000000000000000000000002837000000000000000000000000000000002837283728370000000028370000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000002837000000000000000028370000000028370000000000000000000000000000000028370000000028370000000000000000000000000000000028370000000000000000000000000000283b000000000000000000000000000000000000000000000000000000000000000000002837000000000000000028370000283700000000000000000000000000000000283700000000283700000000000000000000000000000000000000002837283b000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000038003800380000000000000000000000000000000000000000000000000000003800000000000000000000000000000000000000000000000000000000000000000000000000009e38000000000000000000009e3800000000000000000000000000000000000000000000000000009e3800000000000000000000000000000000000000000000000000000000000000000000000000380000003800000000000000000000000000000038000000000000000000380000000000000000000000000000000000000038000000000000000000000000003800000000000000000000000000000000000000000038000000380000000000000000000000000038000000000000000000000038000000380000003800000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000038000000000000000000000000000000000038000000000000000000000000000000000000000000380038000000000000000000000000000000002837000000000000000000002837000028370000283700000000000000002837000000000000000000000000000000000000000000000000000000000000000000000000000000008836000000000000883600000000000000000000000088360000000088368836000088360000000000000000000088360000000000000000000000000000000000000000000088360000000000000000000000008836000088360000000000000000000088368836000000000000000000000000000000000000000000000000000000000000000028370000000000000000000000000000000000002837283700002837000000002837000000000000000000000000000000000000000000000000283b000000000000000000000000000000000000000000000000000000000000000000002837000000000000000000000000000000000000000000000000000088360000000000000000000000000000000000000000000000000000883a0000883600000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000028370000000000000000000000000000283b000000000000000000000000000000000000000028370000000000000000000000000000283700000000000000000000000000000000000000000000000028372837000028370000000000000000000000000000000000002837000000000000000000000000000000000000283b0000000000000000000000000000000000000000000000000000000000009e380000000000009e380000000000000000000000000000000000000000000000009e38000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000009e380000000000000000000000000000000000009e38000000009e380000000000000000000000000000000028372837000000000000000000000000000000002837000000002837000000000000000000000000000000000000000000000000000000000000283700000000000000000000000000000000000000000000a839000000000000000000000000a8390000000000000000000000000000000000000000000000000000283700000000283b00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000088360000000088360000000000000000000000000000000000000000000000000000883a00000000000000000000000000000000000000000000000000000000000000000000000000009e380000000000000000000000000000000000000000000000009e38000000000000000000009e380000000000000000000000000000000000000000000000380000000000000000000000000038000000000000003800000000003800000000000000000000000000000000000000000000000000000038000000000000000000000000000000000000000000000000003800000000000000000000000000000000003800000038000000000000000000009e380000000000000000000000000000000000000000000000000000000000009e38000000000000000000009e3800000000000000000000000000000000000000000000003800000000000000000000000000000000003800000000000000000000000000000000000000000000003800380000000000000000000000000000000000000000000000009e38000000000000000000000000000000009e38000000000000000000000000000000009e3800000000000000000000000000000000000000009e38000000000000000000000000000000000000000000009e3800000000000000000000000000000000000000009e3800000000000000009e3800000000000000000000000000000000000000000000000000000000000000000000000000000000000000009e380000000000009e38000000000000000000000000000000000000000000000000000000009e380000000000000000000000000000000000009e380000000000000000000000009e3800000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000038000000000038003800000000000000000038000000000000000000000000000000009e38000000000000000000000000000000000000000000000000000000009e38000000000000000000009e380000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c000000000000000000000000000000000000000000000000003c0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003c00000000000000000000000000000000000000000000000000000000000000000000000000000000000000009e3800009e3800000000000000009e380000000000000000000000000000000000000000000000000000000000002837283700000000283700002837000000000000000000000000000000000000000000000000000028370000000000000000000000000000000000009e38000000009e38000000000000000000000000000000000000000000009e3800000000000000000000000000000000000000000000000000000000000000000000000000000038000000000000000000000000000000000000000000380000000000000038000000000000003800000000');
INSERT INTO public.lessonbook_vectors VALUES ('8992a824adeda2e', 'words', '', 'a728fa5804ceed85a6143c9e', '\x00000000000000000c360000000000000000000000000000000000000c3a000000000000000000000c360000000000000c360000000000000000000000000000000000000c3a0c3600000000000000000000000000000000000000000000000000000000000000000c3600000000000000000000000000000c360000000000009e3000000000000000000000e3359e349e3000000000000000000000282f2833282f000000000000282f00009e30282f00000000000000000000282f0000282fa839000000000000000000000000000000000000000000000000a839000000000000000000000000000000000000000000000000000000000000000000000000');
INSERT INTO public.lessonbook_vectors VALUES ('8992a824adeda2e', 'words', 'f42d04e01dc5a97', '42882389088494f9a3b6d06a', '\x0f350f35000000000f3500000f3900000f35000000000000000000000f3500000000000000000000000000000000000000000000000000000000000000000f35');
INSERT INTO public.lessonbook_vectors VALUES ('8992a824adeda2e', 'words', '456047f63d6b0e1', '42882389088494f9a3b6d06a', '\x0f350f35000000000f3500000f3900000f35000000000000000000000f3500000000000000000000000000000000000000000000000000000000000000000f35');
INSERT INTO public.lessonbook_votes VALUES ('bob', 'b4af0da63b15e76', '8992a824adeda2e', 1798217030.5660455, false, true);
INSERT INTO public.lessonbook_votes VALUES ('ann', 'c83d3c60-a5b0-4313-9bea-7ea8ab39b104', 'dc668fced77c85e', 1798217032.8214104, true, false);
INSERT INTO public.lessonbook_votes VALUES ('ann', '84868c23-df95-493e-9112-f5b1d8215c04', 'dc668fced77c85e', 1798217032.913961, true, false);
INSERT INTO public.lessonbook_votes VALUES ('ann', 'a2c920ea-efe6-48a2-bfc0-be7c991a3bbf', 'dc668fced77c85e', 1798217033.0023136, false, false);
INSERT INTO public.lessonbook_votes VALUES ('ann', '19d1e851fce7098', '56043b9bcde82ae', 1798217033.558135, false, true);
INSERT INTO public.lessonbook_votes VALUES ('dan', '9a9a80520d21f70', '2e71acfb7e423f7', 1798217033.658033, true, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', 'c51ac3f998cfbb6', '2e71acfb7e423f7', 1798217033.707592, true, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', '04c701c56138ea8', '2e71acfb7e423f7', 1798217033.761472, true, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', '43984fba95bdd58', '096076069afdbda', 1798217033.803694, false, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', '32e67d6b78c7dd3', '096076069afdbda', 1798217033.862515, false, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', '7a72256fc2dcac7', '096076069afdbda', 1798217033.9121394, false, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', 'ddc7818e38a7925', '096076069afdbda', 1798217033.9750874, false, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', '99c147ab42abebd', '096076069afdbda', 1798217034.022951, false, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', 'fdcb1694c7ca4c5', '096076069afdbda', 1798217034.0876446, false, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', 'aa8db9b5ff276c4', '096076069afdbda', 1798217034.1541371, false, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', '14acba2f2377929', '096076069afdbda', 1798217034.2324927, false, false);
INSERT INTO public.lessonbook_votes VALUES ('dan', 'c06a69d3aa282c7', '096076069afdbda', 1798217034.302397, false, false);
INSERT INTO public.lessonbook_votes VALUES ('', '8875f319fbac897', '56d54057ceced99', 1798217034.413342, false, true);
ALTER TABLE ONLY public.lessonbook_changes
    ADD CONSTRAINT lessonbook_changes_pkey PRIMARY KEY (lesson_id);
ALTER TABLE ONLY public.lessonbook_comments
    ADD CONSTRAINT lessonbook_comments_pkey PRIMARY KEY (user_id, reply_id);
ALTER TABLE ONLY public.lessonbook_cues
    ADD CONSTRAINT lessonbook_cues_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.lessonbook_episode_changes
    ADD CONSTRAINT lessonbook_episode_changes_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.lessonbook_episode_vectors
    ADD CONSTRAINT lessonbook_episode_vectors_pkey PRIMARY KEY (episode_id, embedder);
ALTER TABLE ONLY public.lessonbook_episodes
    ADD CONSTRAINT lessonbook_episodes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.lessonbook_errors
    ADD CONSTRAINT lessonbook_errors_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.lessonbook_evidence
    ADD CONSTRAINT lessonbook_evidence_pkey PRIMARY KEY (lesson_id);
ALTER TABLE ONLY public.lessonbook_history
    ADD CONSTRAINT lessonbook_history_pkey PRIMARY KEY (lesson_id, "position");
ALTER TABLE ONLY public.lessonbook_jobs
    ADD CONSTRAINT lessonbook_jobs_pkey PRIMARY KEY (lesson_id);
ALTER TABLE ONLY public.lessonbook_lessons
    ADD CONSTRAINT lessonbook_lessons_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.lessonbook_meta
    ADD CONSTRAINT lessonbook_meta_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.lessonbook_mutes
    ADD CONSTRAINT lessonbook_mutes_pkey PRIMARY KEY (user_id, lesson_id);
ALTER TABLE ONLY public.lessonbook_notices
    ADD CONSTRAINT lessonbook_notices_pkey PRIMARY KEY (user_id, topic);
ALTER TABLE ONLY public.lessonbook_ratings
    ADD CONSTRAINT lessonbook_ratings_pkey PRIMARY KEY (user_id, reply_id);
ALTER TABLE ONLY public.lessonbook_replies
    ADD CONSTRAINT lessonbook_replies_pkey PRIMARY KEY (id, user_id);
ALTER TABLE ONLY public.lessonbook_signs
    ADD CONSTRAINT lessonbook_signs_pkey PRIMARY KEY (user_id, id);
ALTER TABLE ONLY public.lessonbook_tallies
    ADD CONSTRAINT lessonbook_tallies_pkey PRIMARY KEY (topic, model, user_id);
ALTER TABLE ONLY public.lessonbook_uses
    ADD CONSTRAINT lessonbook_uses_pkey PRIMARY KEY (lesson_id);
ALTER TABLE ONLY public.lessonbook_vectors
    ADD CONSTRAINT lessonbook_vectors_pkey PRIMARY KEY (lesson_id, embedder, part);
ALTER TABLE ONLY public.lessonbook_votes
    ADD CONSTRAINT lessonbook_votes_pkey PRIMARY KEY (user_id, reply_id, lesson_id);
CREATE INDEX ix_lessonbook_changes_number ON public.lessonbook_changes USING btree (number);
CREATE INDEX ix_lessonbook_cues_chat_id ON public.lessonbook_cues USING btree (chat_id);
CREATE INDEX ix_lessonbook_cues_lesson_id ON public.lessonbook_cues USING btree (lesson_id);
CREATE INDEX ix_lessonbook_errors_chat_id ON public.lessonbook_errors USING btree (chat_id);
CREATE INDEX ix_lessonbook_jobs_due_at ON public.lessonbook_jobs USING btree (due_at);
CREATE INDEX ix_lessonbook_lessons_source_id ON public.lessonbook_lessons USING btree (source_id);
CREATE INDEX ix_lessonbook_lessons_status ON public.lessonbook_lessons USING btree (status);
CREATE INDEX ix_lessonbook_lessons_text_key ON public.lessonbook_lessons USING btree (text_key);
CREATE INDEX ix_lessonbook_ratings_arm ON public.lessonbook_ratings USING btree (arm);
CREATE INDEX ix_lessonbook_ratings_at ON public.lessonbook_ratings USING btree (at);
CREATE INDEX ix_lessonbook_ratings_feedback_id ON public.lessonbook_ratings USING btree (feedback_id);
CREATE INDEX lessonbook_cues_by_reply ON public.lessonbook_cues USING btree (user_id, reply_id);
CREATE INDEX lessonbook_episodes_by_age ON public.lessonbook_episodes USING btree (user_id, created_at, "position");
CREATE INDEX lessonbook_errors_by_model ON public.lessonbook_errors USING btree (model, source, at);
CREATE INDEX lessonbook_lessons_by_user ON public.lessonbook_lessons USING btree (user_id, created_at);
CREATE INDEX lessonbook_replies_by_age ON public.lessonbook_replies USING btree (rated, at);
CREATE INDEX lessonbook_signs_in_order ON public.lessonbook_signs USING btree (model, domain, at, turn);
CREATE INDEX lessonbook_votes_by_lesson ON public.lessonbook_votes USING btree (lesson_id, at);
