import re


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    assert found
    return found


def words(text):
    return " ".join(text.split())


def test_the_tutorial_shows_the_code_that_is_built(root):
    for language, file in (("cpp", "main.cpp"), ("metal", "shares.metal")):
        code = words((root / "examples/tutorial" / file).read_text())
        for block in blocks(root / "docs/tutorial.md", language):
            assert words(block) in code


def test_the_tutorial_shows_what_it_prints(root, program):
    output = program("ingot-tutorial", root / "examples/tutorial/shares.metal")
    for block in blocks(root / "docs/tutorial.md", "text"):
        assert block in output
    energy = [x * x + 1 for x in range(64)]
    assert f"top share: {max(energy) / sum(energy):.6g}\n" in output


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page(root):
    pages = sorted((root / "docs").glob("*.md"))
    for page in [root / "README.md", *pages]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
    readme = (root / "README.md").read_text()
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []


def test_one_table_has_every_environment_variable(root):
    sources = [*(root / "src").rglob("*.[ch]pp"), *(root / "python").rglob("*.py")]
    read = {name for file in sources for name in re.findall(r'"(INGOT_\w+)"', file.read_text())}
    read |= set(re.findall(r"\$\{(INGOT_\w+)", (root / "sdk/bin/clang").read_text()))
    page = (root / "docs/environment.md").read_text()
    assert set(re.findall(r"^\| `(INGOT_\w+)", page, re.MULTILINE)) == read
