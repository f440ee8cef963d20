import pytest

from stillgood.store.files import read_text

AROUND = [
    "{}",
    "id,question,expected\n1,{},yes\n",
    "You are a support agent. Answer briefly, and never promise a refund.\n" * 5 + "Customer: {}\n",
    "A long file.\n" * 30_000 + "Customer: {}\n",
]
TEXTS = {
    "cp1252": ["café", "Größe ändern", "¿Dónde está mi pedido?", "It’s “fine” – really…"],
    "windows-1252": [
        "naïve résumé",
        "Café “déjà vu” – €5",
        "à la carte",
        "25°C",
        "Não há opção",
        "«\xa0créé\xa0»",
    ],
    "cp932": ["こんにちは", "返金してください", "パスワードを忘れました", "テスト"],
    "gbk": ["我的订单在哪里？"],
    "big5": ["我的訂單在哪裡？"],
    "cp949": ["환불해 주세요"],
    "cp1251": ["Привет", "Где мой заказ?"],
    "koi8-r": ["Где мой заказ?"],
    "cp1250": ["Příliš žluťoučký kůň"],
    "utf-16": ["hello", "café", "こんにちは"],
    "utf-8": ["é", "😀"],
    "utf-8-sig": ["é"],
}


@pytest.mark.parametrize(("encoding", "text"), [(name, text) for name in TEXTS for text in TEXTS[name]])
def test_a_few_words_tell_the_encoding(tmp_path, encoding, text):
    for around in AROUND:
        (tmp_path / "file").write_bytes(around.format(text).encode(encoding))
        assert read_text(tmp_path / "file")[-100:] == around.format(text)[-100:]
