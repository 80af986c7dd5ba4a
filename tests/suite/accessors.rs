//! The typed accessors agree with the written position, and show nothing that is unseen.

use std::fmt::Debug;

use solitaire_gym::card::{Card, CardSet};
use solitaire_gym::games::ten_across::Place;
use solitaire_gym::{Game, Notation, Random, Solitaire, TenAcross, Tournament};

use crate::support::{all_rules, episodes};

fn positions<G: Solitaire>() -> impl Iterator<Item = G> {
    all_rules::<G>().into_iter().flat_map(|rules| episodes::<G>(rules, 4)).map(|episode| *episode.game())
}

/// The cards of a written pile. One in lower case is unseen, unless all are `known`.
fn read(written: &str, known: bool) -> Vec<Card> {
    let card = |text: &str| {
        let text = if known { text.to_uppercase() } else { text.to_owned() };
        Card::all().find(|card| card.to_string() == text).unwrap_or(Card::UNSEEN)
    };
    written.split_whitespace().map(card).collect()
}

fn top_cards(piles: &[String]) -> Vec<Card> {
    piles.iter().map(|pile| read(pile, false).pop().unwrap_or(Card::NONE)).collect()
}

fn count_empty(piles: &[String]) -> u8 {
    piles.iter().filter(|pile| pile.is_empty()).count() as u8
}

#[test]
fn ten_across_shows_its_position() {
    for game in positions::<TenAcross>() {
        let position = game.position();
        let piles: Vec<Vec<Card>> = position.t.iter().map(|pile| read(pile, false)).collect();
        assert_eq!(game.piles().map(|pile| pile.to_vec()).collect::<Vec<_>>(), piles);
        assert_eq!(game.top_cards(), top_cards(&position.t));
        assert_eq!(game.cells(), top_cards(&position.c));
        assert_eq!(game.foundations()[..], position.f);
        assert_eq!(game.empty_piles(), count_empty(&position.t));
        assert_eq!(game.free_cells(), if game.rules().refill_cells { count_empty(&position.c) } else { 0 });
        for (pile, &face_down) in piles.iter().zip(game.face_down()) {
            assert_eq!(pile.iter().filter(|&&card| card == Card::UNSEEN).count(), usize::from(face_down));
        }
        for card in Card::all() {
            let place = (piles.iter().position(|pile| pile.contains(&card)).map(Place::Pile))
                .or(game.cells().iter().position(|&held| held == card).map(Place::Cell))
                .or((card.rank() <= position.f[card.suit()]).then_some(Place::Foundation(card.suit())));
            assert_eq!(game.place_of(card), place);
            assert_eq!(game.unseen().contains(card), place.is_none());
        }
    }
}

#[test]
fn tournament_shows_its_position() {
    for game in positions::<Tournament>() {
        let position = game.position();
        let piles: Vec<Vec<Card>> = position.t.iter().map(|pile| read(pile, false)).collect();
        assert_eq!(game.piles().collect::<Vec<_>>(), piles);
        assert_eq!(game.top_cards(), top_cards(&position.t));
        assert_eq!(game.reserves(), top_cards(&position.r));
        assert_eq!(game.free_reserves(), count_empty(&position.r));
        assert_eq!(
            [game.ace_foundations(), game.king_foundations()].concat(),
            [&position.fa[..], &position.fk].concat()
        );
        assert_eq!(game.redeals_left(), position.redeals_left);
        let was_gathered = game.rules().gather && position.redeals_left < Tournament::REDEALS;
        assert_eq!(game.stock(), read(&position.stock, was_gathered));

        let shown = [&piles.concat(), game.reserves(), game.stock()].concat();
        for card in Card::all() {
            let (rank, up, down) = (card.rank(), position.fa[card.suit()], position.fk[card.suit()]);
            let built = u8::from(rank <= up) + u8::from(rank > 13 - down);
            let seen = built + shown.iter().filter(|&&other| other == card).count() as u8;
            assert_eq!(game.unseen_copies(card), 2 - seen);
            assert_eq!(game.unseen().contains(card), seen < 2);
            assert_eq!(game.wanted().contains(card), up + down == 13 || rank == up + 1 || rank == 13 - down);
        }
    }
}

fn assert_cannot_peek<G: Solitaire, Shown: PartialEq + Debug>(shown: impl Fn(&G) -> Shown) {
    let (mut random, mut changed) = (Random::new(1), 0);
    for game in positions::<G>() {
        let mut other = game;
        other.resample_unseen(&mut random);
        assert_eq!(shown(&other), shown(&game));
        changed += usize::from(other != game);
    }
    assert!(changed > 100, "only {changed} positions had cards to resample");
}

#[test]
fn no_accessor_depends_on_where_the_unseen_cards_are() {
    assert_cannot_peek(|game: &TenAcross| {
        let places: Vec<_> = Card::all().map(|card| game.place_of(card)).collect();
        (game.piles().collect::<Vec<_>>(), [game.top_cards(), game.cells()].concat(), places, game.unseen())
    });
    assert_cannot_peek(|game: &Tournament| {
        let rows = game.piles().chain([game.top_cards(), game.reserves(), game.stock()]);
        let copies: Vec<u8> = Card::all().map(|card| game.unseen_copies(card)).collect();
        let sets: [CardSet; 2] = [game.unseen(), game.wanted()];
        (rows.map(<[Card]>::to_vec).collect::<Vec<_>>(), copies, sets)
    });
}
