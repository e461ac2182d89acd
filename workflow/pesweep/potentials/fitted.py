"""What a model file holds: a potential, the range of its data, and its charge and spin."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from typing_extensions import override

from pesweep.data.dataset import ElectronicState
from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, prefixed, read_arrays, under, write_arrays
from pesweep.potentials.domain import Domain
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.potential import Arrays, Potential, Record, Sum, Term
from pesweep.potentials.repulsions import NuclearRepulsion, Wall

TERMS: dict[str, type[Term]] = {term.kind: term for term in (Ensemble, NuclearRepulsion, Wall)}
DOMAIN_ARRAYS = "distances_bohr", "energies_ev", "examples_bohr", "example_energies_ev"


@dataclass(frozen=True)
class FittedPotential(Sum):
    """A sum whose first term is the ensemble that was fitted. Adding to it keeps its domain."""

    domain: Domain
    state: ElectronicState = field(default_factory=ElectronicState)

    @property
    def ensemble(self) -> Ensemble:
        """The models that were trained."""
        first = self.addends[0]
        assert isinstance(first, Ensemble)
        return first

    @property
    def added(self) -> tuple[Term, ...]:
        """The terms beside the ensemble."""
        return self.addends[1:]

    def with_ensemble(self, ensemble: Ensemble) -> Self:
        """The same potential, with other models in place of those that were trained."""
        return replace(self, addends=(ensemble, *self.added))

    @override
    def __add__(self, other: Potential) -> Self:
        return replace(self, addends=(*self.addends, *other.terms))

    def save(
        self, path: str | Path, record: Record | None = None, arrays: Arrays | None = None
    ) -> None:
        """Write the model file, with a `record` and `arrays` of whatever else is known of it."""
        own_record, own_arrays = self.ensemble.stored()
        own_record |= asdict(self.state) | {"added": []}
        for index, term in enumerate(self.added):
            term_record, term_arrays = term.stored()
            own_record["added"].append({"kind": term.kind} | term_record)
            own_arrays |= prefixed(f"added/{index}", term_arrays)
        own_arrays |= prefixed("domain", {x: getattr(self.domain, x) for x in DOMAIN_ARRAYS})
        write_arrays(Path(path), own_record | (record or {}), (arrays or {}) | own_arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model file of any format. Nothing in it is run."""
        return cls.load_with_extras(path)[0]

    @classmethod
    def load_with_extras(cls, path: Path) -> tuple[Self, Record, Arrays]:
        """As `load`, and the file's whole record and all its arrays."""
        try:
            record, arrays = read_arrays(path)
            return cls._restored(record, arrays), record, arrays
        except OSError as error:
            raise PesweepError(f"{path}: {error.strerror}") from None
        except (DamagedFileError, LookupError, TypeError, ValueError, AttributeError) as error:
            cause = error.__cause__ or error
            raise PesweepError(f"{path} is not a pesweep model, or is damaged: {cause!r}") from None

    @classmethod
    def _restored(cls, record: Record, arrays: Arrays) -> Self:
        numbers = tuple(record["architecture"]["numbers"])
        domain = Domain(numbers, **under("domain", arrays))
        terms: list[Term] = [Ensemble.restored(numbers, record, arrays)]
        if record["format"] == 1:
            return cls((*terms, *_terms_of_format_1(record, domain)), domain)
        for index, term in enumerate(record["added"]):
            term_arrays = under(f"added/{index}", arrays)
            terms.append(TERMS[term["kind"]].restored(numbers, term, term_arrays))
        return cls(tuple(terms), domain, ElectronicState(record["charge"], record["multiplicity"]))


def _terms_of_format_1(record: Record, domain: Domain) -> list[Term]:
    """That format had two fixed keys in place of a list of terms."""
    terms: list[Term] = []
    if record["subtract"] != "none":
        terms.append(NuclearRepulsion(domain.numbers, record["subtract"]))
    if record["wall"]:
        terms.append(Wall.around(domain, record["wall"]))
    return terms
