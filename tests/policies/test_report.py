from html.parser import HTMLParser

from sfqi.policies.fitting import extend, fit
from sfqi.policies.report import render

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


def test_added_tasks_have_no_part_in_the_directions(frame):
    new = frame.task == "NA"
    model = fit(frame[~new], discount=0.5, method="fl", lam=0.1)
    more = extend(model, frame[new].assign(reward=frame.noise))
    before, after = (render(m).split('id="directions"')[1].split("<h2>")[0] for m in (model, more))
    assert "temp" in before and after == before
