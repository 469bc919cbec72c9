import csv
import shutil
import subprocess
from itertools import combinations

import polars as pl
import pytest
from selenium.webdriver import ActionChains, Keys

import fiedler as fd
from tests.reporting.browser import ReportPage, start_chromium
from tests.support import BRIDGED_TRIANGLE_EDGES, make_planted_partition

# Node ids that HTML, a spreadsheet or the search could misinterpret.
SPECIAL_IDS = [
    '</script><img src=x onerror="alert(1)">',
    'it\'s "quoted"',
    "=1+1",
    "東京",
    "007",
    "José",
    "NotreDame",
    "1e5",
]
RING_NODES = [f"00{index}" for index in range(5)]
RING_EDGES = [(RING_NODES[index], RING_NODES[(index + 1) % 5], 100.5 + index) for index in range(5)]


@pytest.fixture(scope="module")
def driver():
    with start_chromium() as chromium:
        yield chromium


@pytest.fixture
def page(driver, tmp_path, request):
    input_mode = getattr(request, "param", "mouse")
    report_page = ReportPage(driver, tmp_path, input_mode)
    yield report_page
    report_page.assert_no_errors_or_requests()


def make_payment_partition():
    """Return a partition with custom ids: a ring (#393), 70 linked cliques of six, and 30 pairs (#1000 onwards)."""
    edges = [*RING_EDGES, (RING_NODES[0], "g0-0", 2)]
    labels = dict.fromkeys(RING_NODES, 393)
    for group in range(100):
        is_linked_clique = group < 70
        member_count = 6 if is_linked_clique else 2
        members = [f"g{group}-{index}" for index in range(member_count)]
        edges += [(*pair, 1) for pair in combinations(members, 2)]
        if is_linked_clique:
            edges.append((members[1], f"g{(group + 1) % 70}-2", 3))
        labels |= dict.fromkeys(members, group + 1000)
    accounts = pl.DataFrame({"id": list(labels), "town": ["Oslo" if node in RING_NODES else "Rome" for node in labels]})
    graph = fd.as_graph(edges, directed=True, nodes=accounts)
    return fd.Partition(graph, [labels[node] for node in graph.nodes], keep_ids=True)


@pytest.mark.parametrize("page", ["mouse", "phone", "keyboard"], indirect=True)
def test_report_supports_filter_inspect_and_export_workflow(page):
    page.open_report(make_payment_partition(), carry="town")
    assert page.is_in_viewport(page.find_element("#search"))
    assert "leave 71 of 101" in page.find_element("#list").text
    page.fill_input("[name=most]", "5")
    page.fill_input("[name=share]", "90")
    assert [row[:5] for row in page.get_rows("#list")] == [["#393", "5", "99%", "512.5", "2"]]
    assert all(cell.rect["x"] + cell.rect["width"] <= page.width for cell in page.find_elements("#list td"))

    page.press_button("#list tbody button")
    page.wait_for_detail("Community #393")
    assert sorted(page.get_texts("#detail svg text")) == RING_NODES
    assert page.get_rows("#inside") == [[u, v, str(weight)] for u, v, weight in reversed(RING_EDGES)]
    assert page.get_rows("#across") == [["000", "g0-0", "2", "#1000"]]
    assert page.get_rows("#flows") == [["#1000", "2", "0"]]
    assert page.get_rows("#traits") == [["town", "Oslo", "5", "100%", "0%"]]

    page.press_button("#members .copy-ids")
    assert sorted(page.read_clipboard()[0].splitlines()) == RING_NODES
    header, *rows = page.download_rows("#members")
    assert header == ("node", "weight inside", "weight across", "town")
    assert sorted(rows)[:2] == [("000", 205, 2, "Oslo"), ("001", 202, 0, "Oslo")]

    page.press_button("#across tbody button")
    page.wait_for_detail("000")
    assert page.get_rows("#inside") == [["004", "#393", "0", "104.5", "Oslo"], ["001", "#393", "100.5", "0", "Oslo"]]
    assert page.get_rows("#across") == [["g0-0", "#1000", "2", "0", "Rome"]]
    assert page.get_texts("#detail dd") == ["Oslo"]
    page.reload()
    page.wait_for_detail("000")
    page.driver.back()
    page.wait_for_detail("Community #393")
    page.press_button("#back")
    page.wait_for_overview()
    assert [row[0] for row in page.get_rows("#list")] == ["#393"]


@pytest.mark.parametrize("page", ["mouse", "phone"], indirect=True)
def test_report_preserves_list_position_across_navigation(page):
    page.open_report(make_payment_partition())
    page.press_button("#list .more")
    row = page.find_elements("#list tbody td:first-child button")[60]
    page.run_script("arguments[0].scrollIntoView({block: 'center'})", row)
    page.press_button(row)
    page.wait_for_detail("Community #1060")
    page.driver.back()
    page.wait_for_overview()
    assert page.is_in_viewport(row)
    assert page.driver.switch_to.active_element == row
    page.press_button(row)
    page.wait_for_detail("Community #1060")
    page.reload()
    page.press_button("#next")
    page.wait_for_detail("Community #1061")
    page.press_button("#back")
    page.wait_for_overview()
    assert page.is_in_viewport(page.find_elements("#list tbody td:first-child button")[61])
    for expected_size in ("5", "6"):
        page.press_button(page.find_elements("#list th button")[1])
        assert page.get_rows("#list")[0][1] == expected_size
    page.fill_input("[name=most]", "5")
    page.driver.back()
    page.wait_for_detail("Community #1061")
    assert "62 of 71" in page.find_element("#detail nav").text


def open_special_ids_report(page):
    """Open a report in which community #0 is a clique of ``SPECIAL_IDS``, and #1 is a triangle."""
    page.open_report(
        [*combinations(SPECIAL_IDS, 2), *combinations("abc", 2), ("007", "a")], runs=2, title=SPECIAL_IDS[0]
    )


def test_search_finds_nodes_with_special_ids(page):
    open_special_ids_report(page)
    for query, node in [*zip(SPECIAL_IDS, SPECIAL_IDS, strict=True), ("jose", "José"), ("Notre Dame", "NotreDame")]:
        page.fill_input("#search", query + Keys.ENTER)
        page.wait_for_detail(node)
        assert {row[0] for row in page.get_rows("#inside")} == set(SPECIAL_IDS) - {node}
        selected_node = page.find_element("#detail .chosen")
        assert page.is_in_viewport(selected_node)
        ActionChains(page.driver, duration=0).move_to_element(selected_node).perform()
        assert page.get_texts("#detail .tip") == [f"{node}\ncommunity #0"]


def test_search_reports_no_match(page):
    open_special_ids_report(page)
    page.fill_input("#search", "zzz")
    assert page.find_element("#matches").text == "Nothing matches."


def test_search_finds_community_by_id(page):
    open_special_ids_report(page)
    page.fill_input("#search", "#1" + Keys.ENTER)
    page.wait_for_detail("Community #1")


def test_copy_ids_escapes_formulas_and_html(page):
    open_special_ids_report(page)
    page.fill_input("#search", "#0" + Keys.ENTER)
    page.wait_for_detail("Community #0")
    page.press_button("#members .copy-ids")
    plain_text, html_text = page.read_clipboard()
    assert set(plain_text.splitlines()) == set(SPECIAL_IDS) - {"=1+1"} | {"'=1+1"}
    assert html_text.count("mso-number-format") == len(SPECIAL_IDS)
    assert "<img" not in html_text


def test_download_preserves_ids_in_libreoffice(page, tmp_path):
    ids = [*SPECIAL_IDS, "a\tb", " _x0041_ ", "12345678901234567890"]
    page.open_report(fd.detect(list(combinations(ids, 2))), runs=2)
    page.press_button("#list tbody button")
    page.wait_for_detail("Community #0")
    workbook_path = page.download_workbook("#members")
    assert set(fd.read(workbook_path, source="node", target="links inside", header=True).nodes) >= {
        "007",
        "=1+1",
        "1e5",
    }
    if not shutil.which("soffice"):
        pytest.skip("needs Debian's libreoffice-calc-nogui")
    profile_flag = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    csv_filter = "csv:Text - txt - csv (StarCalc):44,34,76"  # Comma separator, double quotes, UTF-8.
    subprocess.run(
        ["soffice", profile_flag, "--headless", "--convert-to", csv_filter, workbook_path], cwd=tmp_path, check=True
    )
    with workbook_path.with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        assert sorted(list(csv.reader(file))[1:]) == [[node, "10", "0"] for node in sorted(ids)]


def get_view_box(page):
    """Return the x, y, width and height of the overview plot's viewBox."""
    return [float(value) for value in page.find_element("#whole svg").get_dom_attribute("viewBox").split()]


@pytest.mark.parametrize("page", ["keyboard"], indirect=True)
def test_plot_supports_keyboard_zoom_pan_and_selection(page):
    page.open_report(make_planted_partition(4, 400)[0], runs=2)
    initial_view_box = get_view_box(page)
    page.focus_element(page.find_element("#whole svg"))
    page.send_keys("+")
    x, _, width, _ = get_view_box(page)
    assert width == pytest.approx(initial_view_box[2] / 1.6)
    page.send_keys(Keys.ARROW_RIGHT)
    assert get_view_box(page)[0] > x
    page.send_keys("nnnp")
    assert page.get_texts("#whole .tip") == ["#1, 400 nodes"]
    page.send_keys(Keys.ENTER)
    page.wait_for_detail("Community #1")
    assert "The 300 best connected of its members" in page.find_element("#detail").text
    assert len(page.download_rows("#members")) == 401


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_plot_distinguishes_pinch_drag_and_click(page):
    page.open_report(BRIDGED_TRIANGLE_EDGES, runs=2)
    page.run_script("document.querySelector('#whole svg').scrollIntoView()")
    initial_view_box = get_view_box(page)
    page.dispatch_touch("Start", (170, 200), (220, 200))
    for step in range(1, 6):
        page.dispatch_touch("Move", (170 - 5 * step, 200), (220 + 5 * step, 200))
    page.dispatch_touch("End")
    page.wait_until(lambda: get_view_box(page)[2] == pytest.approx(initial_view_box[2] / 2, rel=0.2))
    page.press_button("#whole .controls button:last-child")
    circle = page.find_element("#whole circle")
    actions = ActionChains(page.driver, duration=0)
    actions.click_and_hold(circle).move_by_offset(20, 0).move_by_offset(-20, 0).release().perform()
    assert "node" not in page.driver.current_url.partition("#")[2]
    actions.click(circle).perform()
    page.wait_for_detail("0")


def test_report_lists_overlapping_and_unassigned_nodes(page):
    page.open_report([*combinations("abc", 2), *combinations("cde", 2), ("e", "f")], "clique_percolation")
    assert page.get_texts("#overlap button") == ["1 node is in several communities", "1 node is in none"]
    assert [row[:5] for row in page.get_rows("#list")] == [["#0", "3", "60%", "3", "2"], ["#1", "3", "50%", "3", "3"]]
    for index, title, row in ((0, "several communities", ["c", "#0#1"]), (1, "no community", ["f", "none"])):
        page.press_button(page.find_elements("#overlap button")[index])
        page.wait_for_detail(f"Nodes in {title}")
        assert page.get_rows("#detail") == [row]
        page.driver.back()
        page.wait_for_overview()


def test_report_preserves_community_ids_of_layered_partition(page):
    partition = fd.detect(fd.Layers({"may": [("a", "b"), ("x", "y")], "june": [("a", "b"), ("b", "c")]}), coupling=1)
    page.open_report(partition)
    page.fill_input("#search", f"#{partition['june'].community_of('c')}" + Keys.ENTER)
    page.wait_for_detail("Community #0")
    assert sorted((row[0], row[3]) for row in page.get_rows("#members")) == [
        ("a", "may, june"),
        ("b", "may, june"),
        ("c", "june"),
    ]


def test_report_preserves_community_ids_of_subdivision(page):
    subdivision = fd.subdivide(fd.detect(fd.sample("karate")), 10)
    page.open_report(subdivision)
    table = subdivision.to_frame().group_by("community", "level", "parent").len().rows()
    expected = set()
    for community, level, parent, size in table:
        parent_text = "" if parent is None else str(parent)
        expected.add((f"#{community}", str(size), str(level), parent_text))
    assert {(row[0], row[1], row[5], row[6]) for row in page.get_rows("#list")} == expected


def test_report_ranks_signal_anomalies_by_absolute_difference(page):
    page.open_report([("a", "b"), ("b", "c")], signal={"a": 9, "b": 1, "c": 2}, runs=2, models=True)
    assert page.get_rows("#anomalies") == [["b", "1", "5.5", "-9"], ["a", "9", "1", "8"], ["c", "2", "1", "1"]]
    assert "modularity" not in page.get_texts("#models")[0]
    assert not any(word in page.find_element("#overview").text for word in ("rewiring", "p =", "model", "odularity"))


def open_attribute_report(page):
    """Open community #0 of a graph with a numeric attribute "node" and a categorical attribute "side"."""
    edges = [pair for group in range(4) for pair in combinations(range(6 * group, 6 * group + 6), 2)]
    nodes = {"node": [1] * 6 + list(range(101, 119)), "side": [None, *"S" * 5, *"N" * 18]}
    page.open_report(fd.as_graph(edges).with_node_data(nodes), carry=True, runs=2)
    page.press_button("#list tbody button")
    page.wait_for_detail("Community #0")


def test_report_shows_attribute_means_and_category_fractions(page):
    open_attribute_report(page)
    assert ["node", "lower", "6", "mean 1", "mean 109.5"] in page.get_rows("#traits")
    assert ["side", "S", "5", "100%", "0%"] in page.get_rows("#traits")


def test_report_renames_attribute_that_collides_with_column(page):
    open_attribute_report(page)
    assert page.get_texts("#members th")[3] == "node (attribute)"
