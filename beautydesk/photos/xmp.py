"""Read XMP and edit it in place, preserving all bytes outside the edited properties."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from html import escape  # `xml.sax.saxutils` would import the HTTP client.
from typing import NamedTuple
from xml.parsers import expat

from beautydesk.photos.containers.contents import MalformedDataError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
DUBLIN_CORE = "http://purl.org/dc/elements/1.1/"
EMPTY_DOCUMENT = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{RDF}">
</rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
""".encode()
_ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_START_TAG = re.compile(rb"<[^\s/>]+(?:%b)*\s*/?>" % _ATTRIBUTE.pattern)
_INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PROPERTY_PARENTS = [f"{RDF}RDF", f"{RDF}Description"]


class Property(NamedTuple):
    name: str
    """The namespace URI followed by the local name."""
    texts: list[str]
    """The property's value, or the items of its array."""
    byte_range: slice
    """Range in the document: a whole element, or an attribute with its leading whitespace."""
    namespaces: dict[str, str]


@dataclass
class _Element:
    name: str
    tag: re.Match[bytes]
    namespaces: dict[str, str]
    text: str = ""
    items: list[str] = field(default_factory=list)


class Xmp:
    """A parsed XMP document. Raises `MalformedDataError` unless `document` is XMP in UTF-8."""

    def __init__(self, document: bytes = EMPTY_DOCUMENT) -> None:
        self.document = document.rstrip(b"\0")
        self.properties: list[Property] = []
        self._about = ""
        self._rdf_end_offset = 0
        self._first_description: _Element | None = None
        self._element_stack: list[_Element] = []
        self._parser = expat.ParserCreate("utf-8")
        self._parser.StartElementHandler = self._on_start_element
        self._parser.EndElementHandler = self._on_end_element
        self._parser.CharacterDataHandler = self._on_character_data
        try:
            self._parser.Parse(self.document, True)
        except expat.ExpatError as error:
            raise MalformedDataError from error
        finally:
            del self._parser  # Its handlers form a reference cycle with self.
        if not self._rdf_end_offset:
            raise MalformedDataError

    def get_texts(self, name: str) -> list[str]:
        """Return the values of all properties with the expanded name `name`."""
        return [
            text
            for xmp_property in self.properties
            if xmp_property.name == name
            for text in xmp_property.texts
        ]

    def remove_properties(self, names: Collection[str]) -> Xmp:
        """Return a copy without the properties whose expanded names are in `names`."""
        document = bytearray(self.document)
        for xmp_property in reversed(self.properties):
            if xmp_property.name in names:
                del document[xmp_property.byte_range]
        return Xmp(bytes(document))

    def add_description(
        self, namespaces: Mapping[str, str], attributes: str = "", elements: str = ""
    ) -> Xmp:
        """Return a copy with a new `rdf:Description` holding `attributes` and `elements`."""
        declarations = _format_declarations({"rdf": RDF, **namespaces})
        ending = f">\n{elements} </rdf:Description>" if elements else "/>"
        text = (
            f' <rdf:Description{declarations} rdf:about="{escape(self._about)}"'
            f"{attributes}{ending}\n"
        )
        offset = self._rdf_end_offset
        return Xmp(self.document[:offset] + text.encode() + self.document[offset:])

    def add_attributes(self, namespaces: Mapping[str, str], attributes: str) -> Xmp:
        """Return a copy with `attributes` added to the first `rdf:Description`.

        Android does not recognise a Motion Photo that has a second description, so one is added
        only if there is none or a prefix in `namespaces` conflicts.
        """
        description = self._first_description
        if description is None or any(
            description.namespaces.get(prefix, uri) != uri for prefix, uri in namespaces.items()
        ):
            return self.add_description(namespaces, attributes)
        undeclared = {
            prefix: uri
            for prefix, uri in namespaces.items()
            if prefix not in description.namespaces
        }
        offset = description.tag.start() + len(description.tag[0].rstrip(b"/>"))
        text = _format_declarations(undeclared) + attributes
        return Xmp(self.document[:offset] + text.encode() + self.document[offset:])

    def copy_properties_from(self, other: Xmp, properties: Iterable[Property]) -> Xmp:
        """Return a copy with `properties` copied verbatim from the document `other`."""
        groups: dict[tuple[tuple[str, str], ...], list[str]] = {}
        for xmp_property in properties:
            source = other.document[xmp_property.byte_range].decode()
            groups.setdefault(tuple(xmp_property.namespaces.items()), []).append(source)
        result = self
        for namespaces, sources in groups.items():
            attributes = "".join(source for source in sources if not source.startswith("<"))
            elements = "".join(f"  {source}\n" for source in sources if source.startswith("<"))
            result = result.add_description(dict(namespaces), attributes, elements)
        return result

    def add_dublin_core(self, texts_by_name: Mapping[str, list[str]]) -> Xmp:
        """Return a copy with the Dublin Core properties in `texts_by_name` added.

        Valid names are subject, creator, title, description and rights.
        """
        elements = ""
        for name, texts in texts_by_name.items():
            array_type = {"subject": "Bag", "creator": "Seq"}.get(name, "Alt")
            item_tag = '<rdf:li xml:lang="x-default">' if array_type == "Alt" else "<rdf:li>"
            items = "".join(
                f"{item_tag}{escape(_INVALID_XML_CHARACTERS.sub('', text), quote=False)}</rdf:li>"
                for text in texts
            )
            elements += f"  <dc:{name}><rdf:{array_type}>{items}</rdf:{array_type}></dc:{name}>\n"
        return (
            self.add_description({"dc": DUBLIN_CORE}, elements=elements) if texts_by_name else self
        )

    def _on_start_element(self, name: str, attributes: dict[str, str]) -> None:
        offset = self._parser.CurrentByteIndex
        tag = _START_TAG.match(self.document, offset)
        if tag is None:  # The document is UTF-16, or the tag came from an entity.
            raise MalformedDataError
        declared = {key[6:]: uri for key, uri in attributes.items() if key.startswith("xmlns:")}
        namespaces = (self._element_stack[-1].namespaces if self._element_stack else {}) | declared
        self._element_stack.append(_Element(_expand_name(name, namespaces), tag, namespaces))
        if not self._is_in_description():
            return
        self._first_description = self._first_description or self._element_stack[-1]
        for attribute in _ATTRIBUTE.finditer(self.document, offset, tag.end()):
            key = attribute[1].decode()
            full_name = _expand_name(key, namespaces)
            if full_name == f"{RDF}about":
                self._about = self._about or attributes[key]
            elif full_name != key and not full_name.startswith(RDF):
                byte_range = slice(*attribute.span())
                self.properties.append(
                    Property(full_name, [attributes[key]], byte_range, namespaces)
                )

    def _on_character_data(self, text: str) -> None:
        self._element_stack[-1].text += text

    def _on_end_element(self, _: str) -> None:
        offset = self._parser.CurrentByteIndex
        element = self._element_stack.pop()
        is_empty = element.tag[0].endswith(b"/>")
        texts = [text for text in [element.text.strip(), *element.items] if text]
        if self._is_in_description():
            end = element.tag.end() if is_empty else self.document.index(b">", offset) + 1
            byte_range = slice(element.tag.start(), end)
            self.properties.append(
                Property(element.name, texts, byte_range, self._element_stack[-1].namespaces)
            )
        elif element.name == f"{RDF}RDF" and not is_empty:
            self._rdf_end_offset = offset
        elif self._element_stack:
            self._element_stack[-1].items += texts

    def _is_in_description(self) -> bool:
        return [element.name for element in self._element_stack[-2:]] == _PROPERTY_PARENTS


def _format_declarations(namespaces: Mapping[str, str]) -> str:
    return "".join(f' xmlns:{prefix}="{escape(uri)}"' for prefix, uri in namespaces.items())


def _expand_name(name: str, namespaces: Mapping[str, str]) -> str:
    prefix, _, local_name = name.partition(":")
    return namespaces[prefix] + local_name if local_name and prefix in namespaces else name
