"""Model-written prompts that no lesson is about. They show how alike an embedder finds unrelated texts."""

# Prompts are separated by "|" or a line's end.
_ENGLISH = """\
hi there|thanks a lot|how are you today?|ok, go on|who are you?|what can you do?|can you help me with something?
tell me a joke|I have a question|that's wrong, try again|make it shorter|explain this to me|what do you think of this?
please summarise the following text|rewrite this sentence so that it sounds better|translate this into French
write a short poem about autumn|write a story about a lighthouse keeper|give me ten ideas for a party
write an email to my neighbour|draft a message to a friend|write a paragraph about teamwork|\
make a list of pros and cons
what should I cook tonight?|how long do I boil an egg?|is coffee bad for me?|give me a beginner's workout
why do I keep waking up at night?|how do I get a stain out of a shirt?|my tap is dripping, how do I fix it?
how often should I water a fern?|why does my cat scratch the sofa?|suggest a present for my sister
what is worth seeing in Lisbon?|plan a weekend in the mountains|what is the capital of Peru?|how far away is the moon?
who won the World Cup in 1998?|what are the rules of chess?|recommend a good film|which novel should I read next?
who painted the Night Watch?|why did the Roman Empire fall?|how do vaccines work?|explain gravity like I'm five
what is the difference between a virus and a bacterium?|what causes inflation?|how does an election work?
is it ever right to lie?|what does ephemeral mean?|give me a synonym for happy|is this sentence grammatical?
what is 17 times 23?|solve 2x + 5 = 11|what is the probability of rolling two sixes?|find the area of a triangle
Anna has twice as many apples as Ben. How many do they have together?|here is a riddle for you
write a function that reverses a string|what is recursion?|why is my computer so slow?|how does the internet work?
what is machine learning?|which phone should I buy?|my program doesn't work|show me an example
how can I be more productive?|how do I start a small business?|how can I save more money?|give me some career advice
what makes a good manager?|think of a name for my shop|describe this product in one line|how do companies grow?
I feel stressed lately|how do I make new friends?|how can I learn the guitar?|help me study for my exam
pretend that you are a pirate|imagine that you live in the year 3000|classify these items into categories
is this review positive or negative?|answer the question using the passage below|compare these two options
give me step-by-step instructions|create a table from this information|what are the main points?|check my work
tell me something interesting|what is going on in the world?|I need to know how to do this|can you look that up for me?
what is my best option?|I would like to change something|how much does it cost?|where can I find one?|\
when did it happen?
how long will it take?|please let me know if that is possible|do I need anything else?|show me what I have
The committee met last week and, after a long debate, agreed that more research was needed before any decision.
She walked slowly along the river, thinking about the summer when everything had changed."""

# One language a line; a backslash continues it.
# An embedder that does not know a language finds all of that line's prompts alike.
_OTHER_LANGUAGES = """\
Wie koche ich Reis?|Schreib mir bitte ein Gedicht|Warum ist der Himmel blau?|Erkläre die Regeln für das Spiel|\
Ich möchte eine Sprache lernen|Kannst du mir bei meiner Aufgabe helfen?
¿Cómo se hace el pan?|Escribe un cuento para niños|¿Por qué cayó el imperio?|Necesito ayuda con mi tarea|\
Dame consejos para dormir mejor
Comment faire une soupe ?|Écris un poème sur la mer|Pourquoi les chats dorment-ils ?|J'ai besoin d'un conseil|\
Explique-moi les règles du jeu
Come si cuoce il riso?|Scrivi una poesia sul mare|Perché il cielo è blu?|Ho bisogno di un consiglio|\
Spiegami le regole del gioco|Puoi aiutarmi con la mia domanda?
Como fazer pão em casa?|Escreva uma história curta|Por que o céu é azul?|Preciso de ajuda com a lição|\
Quais são as regras do jogo?
Hoe kook ik rijst?|Schrijf een gedicht over de zee|Waarom is de lucht blauw?|Kun je mij helpen met leren?
Hur kokar jag ris?|Skriv en dikt om havet|Varför är himlen blå?|Kan du hjälpe mig med noget?
Jak ugotować ryż?|Napisz wiersz o morzu|Dlaczego niebo jest niebieskie?|Potrzebuję pomocy w nauce
Jak uvařit rýži?|Napiš báseň o moři|Proč je nebe modré?|Potřebuji pomoc s učením
Miten keitän riisiä?|Kirjoita runo merestä|Miksi taivas on sininen?|Tarvitsen apua opiskeluun
Hogyan főzzek rizst?|Írj egy verset a tengerről|Miért kék az ég?|Segítségre van szükségem
Cum se fierbe orezul?|Scrie o poezie despre mare|De ce este cerul albastru?|Am nevoie de un sfat
Pilav nasıl yapılır?|Deniz hakkında bir şiir yaz|Gökyüzü neden mavidir?|Bana yardım eder misin?|\
Oyunun kurallarını açıkla
Bagaimana cara memasak nasi?|Tuliskan puisi tentang laut|Mengapa langit berwarna biru?|Tolong bantu saya belajar
Nấu cơm như thế nào?|Viết một bài thơ về biển|Tại sao bầu trời màu xanh?|Hãy giúp tôi học bài
Как сварить рис?|Напиши стихотворение о море|Почему небо голубое?|Мне нужен совет по учёбе|Объясни правила игры
Πώς βράζω ρύζι;|Γράψε ένα ποίημα|Γιατί είναι μπλε ο ουρανός;|Χρειάζομαι βοήθεια
كيف أطبخ الأرز؟|اكتب قصيدة عن البحر|لماذا السماء زرقاء؟|أحتاج مساعدة في الدراسة|اشرح لي قواعد اللعبة
איך מבשלים אורז?|כתוב שיר על הים|למה השמיים כחולים?|אני צריך עזרה
चावल कैसे पकाएं?|एक कविता लिखो|आसमान नीला क्यों है?|मुझे मदद चाहिए
หุงข้าวอย่างไร|แต่งกลอนให้หน่อย|ทำไมฟ้าเป็นสีฟ้า|อธิบายกติกาเกม
米饭怎么煮？|写一首关于大海的诗|为什么猫喜欢睡觉？|请帮我解释一下这个问题|我想学一门外语|中国有多少人口
ご飯の炊き方を教えて|海の詩を書いてください|なぜ空は青いのですか|ゲームのルールを説明して|勉強を手伝ってほしい
밥은 어떻게 짓나요?|바다에 대한 시를 써 줘|하늘은 왜 파란가요?|게임 규칙을 설명해 주세요"""


# English first.
EVERYDAY_BY_LANGUAGE = tuple(
    tuple(line.split("|")) for line in (_ENGLISH.replace("\n", "|"), *_OTHER_LANGUAGES.splitlines())
)
EVERYDAY_PROMPTS = tuple(prompt for language in EVERYDAY_BY_LANGUAGE for prompt in language)
