from html.parser import HTMLParser

from sfqi.logs.fitting import fit
from sfqi.logs.report import render

MARKUP = '</td><script>document.title="x"</script><img src=x>{{ 7*7 }}'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_is_whole_and_labels_stay_text(frame):
    frame = frame.rename(columns={"temp": f"f{MARKUP}", "next_temp": f"next_f{MARKUP}"})
    frame = frame.replace({"NA": f"t{MARKUP}", "heat": f"a{MARKUP}"})
    page = Page(render(fit(frame, discount=0.5, method="gl_fl")))
    assert not {"script", "img", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert {f"f{MARKUP}", f"t{MARKUP}", f"a{MARKUP}"} <= set(page.texts)
    assert {"Learned directions", "Resamples keeping it", "Sharing"} <= set(page.texts)
    assert page.tags.count("svg") == 2
